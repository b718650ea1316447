#include "mapping/kernels/kernel.h"

#include <fmt/core.h>

#include "mapping/kernels/kernel_code.h"
#include "mapping/resources.h"
#include "sim/checker.h"
#include "sim/memory_use.h"
#include "sim/stream/stream_engine.h"

namespace wafersim {
namespace {

std::vector<ReduceAlgorithm> algorithms_for(const Kernel& kernel) {
  using enum Kernel::Type;
  const bool sums_between_pes =
      kernel.type == reduce || kernel.type == allreduce || kernel.type == gemv;
  if (kernel.algorithm || !sums_between_pes)
    return {kernel.algorithm.value_or(ReduceAlgorithm::chain)};
  return {ReduceAlgorithm::chain, ReduceAlgorithm::two_phase, ReduceAlgorithm::tree};
}

void require_sram(const Program& program, const Chip& chip) {
  const int64_t needed = memory_use(program).peak_bytes_per_pe;
  if (needed <= chip.pe.sram_bytes) return;
  const std::string& name = program.dataflow.layers[0];
  throw DoesNotFit(fmt::format("the {} needs {} bytes of SRAM on a PE, and a PE has {}", name,
                               needed, chip.pe.sram_bytes),
                   {name, needed, chip.pe.sram_bytes,
                    "use smaller operands, or a larger kernel.grid for a product"});
}

}  // namespace

double Kernel::flops() const {
  const auto pes = static_cast<double>(grid.area());
  switch (type) {
    case Type::broadcast: return 0;
    case Type::reduce:
    case Type::allreduce: return (pes - 1) * static_cast<double>(elements);
    case Type::axpy: return 2 * pes * static_cast<double>(elements) * static_cast<double>(count);
    case Type::gemv:
    case Type::gemm: break;
  }
  return 2 * static_cast<double>(type == Type::gemm ? m : 1) * static_cast<double>(n) *
         static_cast<double>(k);
}

Program compile_kernel(const Kernel& kernel, const Chip& chip) {
  std::vector<Program> programs;
  std::optional<DoesNotFit> lack;
  for (const ReduceAlgorithm algorithm : algorithms_for(kernel)) {
    Program program = lower_kernel(kernel, algorithm, chip.pe);
    require_sram(program, chip);
    lack = claim_fabric_resources(program, chip);
    if (!lack) programs.push_back(std::move(program));
  }
  if (programs.empty()) throw DoesNotFit(lack.value());

  std::vector<int64_t> cycles;
  for (const Program& program : programs) {
    ensure_runnable(program, chip);
    cycles.push_back(programs.size() > 1 ? time_by_stream(program, chip).cycles : 0);
  }
  return std::move(programs[std::ranges::min_element(cycles) - cycles.begin()]);
}

}  // namespace wafersim
