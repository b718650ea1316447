#include <benchmark/benchmark.h>

// Not the library's own main: SystemC has one too, and the linker would take whichever came first.
BENCHMARK_MAIN();
