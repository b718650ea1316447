#include "sim/values/sum_faults.h"

#include <algorithm>
#include <cmath>

#include "pe/walk.h"
#include "sim/values/indexing.h"

namespace wafersim {
namespace {

/// From good to bad.
enum class Health : uint8_t { finite, infinite, nan };

Health health_of(float value) {
  if (std::isfinite(value)) return Health::finite;
  return std::isnan(value) ? Health::nan : Health::infinite;
}

/// The worst value that one input gives to each total. Totals that share their terms in this
/// input share an entry, so finding them all reads the input just once.
class WorstTerms {
 public:
  WorstTerms(const Dataflow& dataflow, const Primitive& primitive, const Access& input,
             const float* values) {
    const Box lines = subspace(primitive.space, [&](int axis) {
      return names_axis(input, axis) && names_axis(primitive.outputs[0], axis);
    });
    const PerAxis strides = strides_in_space(dataflow, input);
    const std::vector<int64_t> terms = offsets_in({summed_subspace(primitive)}, strides);
    for (const int64_t line : offsets_in({lines}, strides)) {
      Health worst = Health::finite;
      for (const int64_t term : terms) worst = std::max(worst, health_of(values[line + term]));
      worst_.push_back(worst);
    }
    strides_ = row_major_strides({lines.extent.begin(), lines.extent.begin() + lines.rank});
    for (int axis = 0; axis < lines.rank; ++axis) {
      if (lines.extent[axis] == 1) strides_[axis] = 0;
    }
  }

  Health at(const PerAxis& index) const { return worst_[offset_of(index, strides_)]; }

 private:
  std::vector<Health> worst_;
  PerAxis strides_;
};

}  // namespace

NumericCounts faults_of_sum(const Dataflow& dataflow, const Primitive& primitive,
                            std::span<float* const> tensors, const RoundingReport& rounding) {
  if (rounding.all_finite) return rounding.counts;

  std::vector<WorstTerms> inputs;
  for (const Access& input : primitive.inputs) {
    inputs.emplace_back(dataflow, primitive, input, tensors[input.tensor]);
  }
  const float* const totals = tensors[primitive.outputs[0].tensor];
  const PerAxis strides = strides_in_space(dataflow, primitive.outputs[0]);
  const Box kept = kept_subspace(primitive);

  NumericCounts counts{.underflows = rounding.counts.underflows};
  PerAxis index{};
  do {
    const Health health = health_of(totals[offset_of(index, strides)]);
    const auto is_better = [&](const WorstTerms& terms) { return terms.at(index) < health; };
    if (health != Health::finite && std::ranges::all_of(inputs, is_better)) {
      ++(health == Health::nan ? counts.nans : counts.overflows);
    }
  } while (kept.advance(index));
  return counts;
}

}  // namespace wafersim
