#include "session/run/kernel_run.h"

#include <fmt/core.h>

#include <utility>

#include "session/energy/describe.h"
#include "session/plots/plots.h"
#include "session/plots/trace.h"
#include "session/result/figures.h"
#include "session/storage/results_file.h"
#include "session/waves/vcd.h"

namespace wafersim {

Program map_kernel(const KernelWorkload& workload, Result& result) {
  auto [program, algorithm] = compile_kernel(workload.kernel, workload.chip);
  result.kernel->algorithm = algorithm;
  describe_mapping(program, workload.chip, result);
  return std::move(program);
}

void run_kernel(const KernelWorkload& workload, const RunOptions& options, const ModelDir& folder,
                Result& result) {
  const auto& [name, chip, kernel, run, validated] = workload;
  const Program program = map_kernel(workload, result);
  Engines engines(program, chip, run.fidelity, options.threads);
  if (run.vcd) engines.keep_first_inputs();

  const bool with_values = !run.timing_only && engines.uses_cycle_engine();
  if (with_values) {
    TensorValues values = kernel_operands(kernel, program, run.seed);
    engines.run_on_cycle_engine(values, {run.seed});
    const int64_t wrong = wrong_elements(kernel, program, run.seed, values);
    ensure(wrong == 0, fmt::format("{} elements of the kernel's result are wrong", wrong));
  }
  describe_performance(engines, chip, kernel.flops(), /*steps=*/1, result);
  describe_energy(program, chip, result);
  if (with_values) {
    result.performance->engines.values = "cycle";
    result.performance->engines.matches_arithmetic = true;
  }
  if (const StepTiming* step = engines.cycle_timing()) save_counters(folder, *step, result);
  write_vcd(run, program, chip, engines, result);
  save_trace(run, program, chip, result);
  if (options.plots) plot_program(program, chip, result);
}

}  // namespace wafersim
