#include "sim/values/sum_faults.h"

#include <algorithm>
#include <cmath>

#include "pe/walk.h"
#include "sim/values/indexing.h"

namespace wafersim {
namespace {

/// The worst value that one input gives to each total. Totals that share their terms in this
/// input share an entry, so finding them all reads the input just once.
class WorstTerms {
 public:
  WorstTerms(const Primitive& primitive, const Strided<const float>& input) {
    const Box lines = subspace(primitive.space, [&](int axis) {
      return input.strides[axis] != 0 && primitive.outputs[0].varies_along(axis);
    });
    const std::vector<int64_t> terms = offsets_in(summed_subspace(primitive), input.strides);
    for (const int64_t line : offsets_in(lines, input.strides)) {
      Health worst = Health::finite;
      for (const int64_t term : terms) worst = std::max(worst, health_of(input.data[line + term]));
      worst_.push_back(worst);
    }
    strides_ = strides_within(lines);
  }

  Health at(const PerAxis& index) const { return worst_[offset_of(index, strides_)]; }

 private:
  std::vector<Health> worst_;
  PerAxis strides_;
};

}  // namespace

Health health_of(float value) {
  if (std::isfinite(value)) return Health::finite;
  return std::isnan(value) ? Health::nan : Health::infinite;
}

NumericCounts fault_of_total(float total, Health worst_term) {
  const Health health = health_of(total);
  if (health <= worst_term) return {};
  return health == Health::nan ? NumericCounts{.nans = 1} : NumericCounts{.overflows = 1};
}

NumericCounts faults_of_sum(const Primitive& primitive,
                            std::span<const Strided<const float>> inputs,
                            const Strided<const float>& totals, const RoundingReport& rounding) {
  if (rounding.all_finite) return rounding.counts;

  std::vector<WorstTerms> terms;
  for (const Strided<const float>& input : inputs) terms.emplace_back(primitive, input);
  const Box kept = kept_subspace(primitive);

  NumericCounts counts{.underflows = rounding.counts.underflows};
  PerAxis index{};
  do {
    Health worst = Health::finite;
    for (const WorstTerms& input : terms) worst = std::max(worst, input.at(index));
    counts += fault_of_total(totals.data[offset_of(index, totals.strides)], worst);
  } while (kept.advance(index));
  return counts;
}

}  // namespace wafersim
