#include "session/run/kernel_run.h"

#include <fmt/core.h>

#include "session/result/figures.h"

namespace wafersim {

Program map_kernel(const KernelWorkload& workload, Result& result) {
  Program program = compile_kernel(workload.kernel, workload.chip);
  describe_mapping(program, workload.chip, result);
  return program;
}

void run_kernel(const KernelWorkload& workload, Result& result) {
  const auto& [name, chip, kernel, run] = workload;
  const Program program = map_kernel(workload, result);
  Engines engines(program, chip, run.fidelity, /*threads=*/1);

  const bool with_values = !run.timing_only && engines.uses_cycle_engine();
  if (with_values) {
    TensorValues values = kernel_operands(kernel, program, run.seed);
    engines.run_on_cycle_engine(values, {run.seed});
    const int64_t wrong = wrong_elements(kernel, program, run.seed, values);
    ensure(wrong == 0, fmt::format("{} elements of the kernel's result are wrong", wrong));
  }
  describe_performance(engines, chip, kernel.flops(), /*steps=*/1, result);
  if (with_values) {
    result.performance->engines.values = "cycle";
    result.performance->engines.matches_arithmetic = true;
  }
}

}  // namespace wafersim
