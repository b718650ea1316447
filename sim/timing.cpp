#include "sim/timing.h"

#include <algorithm>
#include <numeric>

namespace wafersim {

std::string_view name_of(Bottleneck bottleneck) {
  constexpr std::array<std::string_view, kBottlenecks> kNames{
      "arithmetic", "setup", "fabric", "io", "weight_store", "waiting", "hbm", "cluster"};
  return kNames[static_cast<int>(bottleneck)];
}

void BoundCycles::add(const BoundCycles& other, double times) {
  for (int cause = 0; cause < kBottlenecks; ++cause) cycles[cause] += other.cycles[cause] * times;
}

double BoundCycles::total() const { return std::accumulate(cycles.begin(), cycles.end(), 0.0); }

Bottleneck BoundCycles::largest() const {
  return static_cast<Bottleneck>(std::ranges::max_element(cycles) - cycles.begin());
}

double StepTiming::cycles_of(int64_t steps) const {
  if (steps == 0) return 0;
  return static_cast<double>(fill_cycles) +
         static_cast<double>(steps) * static_cast<double>(cycles);
}

double StepTiming::most_arithmetic_of_a_zone() const {
  return std::ranges::max(zones, {}, &Workshare::arithmetic).arithmetic;
}

}  // namespace wafersim
