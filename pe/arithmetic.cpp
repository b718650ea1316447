#include "pe/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "pe/vector/aligned_floats.h"
#include "pe/vector/elementwise.h"

namespace wafersim {

RoundingReport round_in_place(Format format, std::span<float> values) {
  const size_t whole = values.size() - values.size() % kMaxLanes;
  RoundingReport report = round_vectors(format, values.data(), values.data(), whole);
  if (const std::span<float> rest = values.subspan(whole); !rest.empty()) {
    std::array<float, kMaxLanes> padded{};
    std::ranges::copy(rest, padded.begin());
    report += round_vectors(format, padded.data(), padded.data(), rest.size());
    std::copy_n(padded.begin(), rest.size(), rest.begin());
  }
  return report;
}

float identity_of(Combine how) {
  return how == Combine::sum ? 0.0f : -std::numeric_limits<float>::infinity();
}

float combine(Combine how, float total, float value) {
  if (how == Combine::sum) return total + value;
  if (total == value) return std::signbit(total) ? value : total;
  return total > value || std::isnan(total) ? total : value;
}

}  // namespace wafersim
