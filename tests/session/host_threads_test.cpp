#include "session/run/host_threads.h"

#include <doctest/doctest.h>
#include <sched.h>

#include <thread>

namespace wafersim {
namespace {

TEST_CASE("a process that is confined to one core takes one thread") {
  int threads = 0;
  std::thread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0) threads = threads_for_all_cores();
  }).join();
  CHECK(threads == 1);
}

}  // namespace
}  // namespace wafersim
