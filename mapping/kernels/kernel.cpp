#include "mapping/kernels/kernel.h"

#include <fmt/core.h>

#include "mapping/kernels/kernel_code.h"
#include "mapping/resources.h"
#include "sim/checker.h"
#include "sim/memory_use.h"
#include "sim/stream/stream_engine.h"

namespace wafersim {
namespace {

std::vector<std::optional<ReduceAlgorithm>> algorithms_for(const Kernel& kernel) {
  if (!kernel.sums_between_pes()) return {std::nullopt};
  if (kernel.algorithm) return {kernel.algorithm};
  return {ReduceAlgorithm::chain, ReduceAlgorithm::two_phase, ReduceAlgorithm::tree};
}

void require_pes(const Kernel& kernel, const Chip& chip) {
  const FabricSpec& fabric = chip.fabric;
  if (kernel.grid.width <= fabric.width && kernel.grid.height <= fabric.height) return;
  throw DoesNotFit(
      fmt::format("the kernel needs {} x {} PEs, and {} has {} x {}", kernel.grid.width,
                  kernel.grid.height, chip.name, fabric.width, fabric.height),
      {.fix = fmt::format("set kernel.grid to [{}, {}] or less", fabric.width, fabric.height)});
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

CompiledKernel compile_kernel(const Kernel& kernel, const Chip& chip) {
  require_pes(kernel, chip);
  std::vector<CompiledKernel> candidates;
  std::optional<DoesNotFit> lack;
  for (const std::optional<ReduceAlgorithm> algorithm : algorithms_for(kernel)) {
    Program program = lower_kernel(kernel, algorithm.value_or(ReduceAlgorithm::chain), chip);
    require_sram(program, chip);
    lack = lack_of_fabric_resources(program, chip);
    if (!lack) candidates.push_back({std::move(program), algorithm});
  }
  if (candidates.empty()) throw DoesNotFit(lack.value());

  std::vector<int64_t> cycles;
  for (const CompiledKernel& candidate : candidates) {
    ensure_runnable(candidate.program, chip);
    cycles.push_back(candidates.size() > 1 ? time_by_stream(candidate.program, chip).cycles : 0);
  }
  return std::move(candidates[std::ranges::min_element(cycles) - cycles.begin()]);
}

}  // namespace wafersim
