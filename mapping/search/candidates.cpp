#include "mapping/search/candidates.h"

#include <algorithm>

#include "mapping/plan/lines.h"

namespace wafersim {
namespace {

/// The share of a PE's free SRAM that a product's pieces may take.
constexpr int64_t kScratchShare = 12;

}  // namespace

const Groundwork& Variants::groundwork(Recomputing recomputing) {
  if (const auto known = groundworks_.find(recomputing); known != groundworks_.end())
    return known->second;
  const bool narrow_sums =
      task_.options.narrow_sums.value_or(execution_ == Execution::weight_streaming);
  return groundworks_
      .try_emplace(recomputing,
                   recomputing ? with_recomputation(task_.dataflow, *recomputing) : task_.dataflow,
                   execution_, narrow_sums)
      .first->second;
}

Probe& Variants::probe(Recomputing recomputing, SramBudget budget) {
  const PeSpec& pe = task_.chip.pe;
  const int64_t scratch_bytes =
      budget.is_frugal ? 0 : (pe.sram_bytes - pe.runtime_bytes) / kScratchShare;
  return probes_
      .try_emplace({recomputing, budget.is_frugal}, groundwork(recomputing), task_.chip,
                   scratch_bytes, findings_[budget.is_frugal])
      .first->second;
}

std::vector<int64_t> halvings(int64_t most) {
  std::vector<int64_t> values{most};
  while (values.back() > 1) values.push_back(ceil_div(values.back(), 2));
  return values;
}

Size used_part(const Grain& grain, const Groundwork& groundwork) {
  int64_t columns = 1;
  int64_t rows_per_sample = 1;
  for (TensorId id = 0; id < std::ssize(groundwork.first_tensor_alike); ++id) {
    const Tensor& tensor = groundwork.dataflow.tensors[id];
    if (groundwork.first_tensor_alike[id] != id || !tensor.batched) continue;
    const Spread& spread = groundwork.spreads.tensors[id];
    const auto blocks = [&](int axis, int64_t room) {
      return axis == Spread::kNone
                 ? 1
                 : ceil_div(tensor.shape[axis], ceil_div(tensor.shape[axis], room));
    };
    const auto used = [&](int outer, int inner, int64_t room) {
      const int64_t each =
          outer == Spread::kNone ? room : std::max<int64_t>(room / tensor.shape[outer], 1);
      return blocks(outer, room) * blocks(inner, each);
    };
    columns = std::max(columns, used(spread.groups, spread.columns, grain.area.width));
    rows_per_sample = std::max(
        rows_per_sample, used(spread.outer_rows(), spread.inner_rows(), grain.rows_per_sample()));
  }
  const int64_t groups = ceil_div(grain.samples, ceil_div(grain.samples, grain.area.height));
  return {static_cast<int>(columns), static_cast<int>(groups * rows_per_sample)};
}

}  // namespace wafersim
