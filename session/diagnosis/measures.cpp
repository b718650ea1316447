#include "session/diagnosis/measures.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace wafersim {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();

double ratio(double part, double whole) { return part == 0 ? 0 : part / whole; }

}  // namespace

Deviation Deviation::of(std::span<const float> values, std::span<const float> reference) {
  ensure(values.size() == reference.size(), "a reference has as many values");
  Deviation found{.count = std::ssize(values)};
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    const double right = reference[i];
    const double difference = std::abs(value - right);
    if (std::isfinite(difference)) [[likely]] {
      found.largest = std::max(found.largest, std::abs(value));
      found.reference_largest = std::max(found.reference_largest, std::abs(right));
      found.largest_difference = std::max(found.largest_difference, difference);
      found.squared_difference += difference * difference;
      found.squared_reference += right * right;
      continue;
    }
    found.not_finite += !std::isfinite(value);
    found.reference_not_finite += !std::isfinite(right);
    found.only_one_finite += std::isfinite(value) || std::isfinite(right);
    if (std::isfinite(value)) found.largest = std::max(found.largest, std::abs(value));
    if (std::isfinite(right)) {
      found.reference_largest = std::max(found.reference_largest, std::abs(right));
    }
  }
  return found;
}

Deviation& Deviation::operator+=(const Deviation& other) {
  count += other.count;
  not_finite += other.not_finite;
  reference_not_finite += other.reference_not_finite;
  only_one_finite += other.only_one_finite;
  largest = std::max(largest, other.largest);
  reference_largest = std::max(reference_largest, other.reference_largest);
  largest_difference = std::max(largest_difference, other.largest_difference);
  squared_difference += other.squared_difference;
  squared_reference += other.squared_reference;
  return *this;
}

double Deviation::relative() const {
  return only_one_finite > 0 ? kInfinite : std::sqrt(ratio(squared_difference, squared_reference));
}

double Deviation::worst() const {
  return std::max(relative(), ratio(largest_difference, reference_largest));
}

void ExponentHistogram::add(std::span<const float> values) {
  std::array<int64_t, 256> by_field{};
  int64_t new_zeros = 0;
  for (const float value : values) {
    const uint32_t without_sign = std::bit_cast<uint32_t>(value) << 1;
    ++by_field[without_sign >> 24];
    new_zeros += without_sign == 0;
  }
  by_field.front() -= new_zeros;
  for (size_t i = 0; i < binades.size(); ++i) binades[i] += by_field[i];
  zeros += new_zeros;
  not_finite += by_field.back();
}

}  // namespace wafersim
