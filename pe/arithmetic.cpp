#include "pe/arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "pe/vector/aligned_floats.h"
#include "pe/vector/elementwise.h"

namespace wafersim {

namespace {

RoundingReport round_span(Format format, std::span<float> values, VectorNoise noise) {
  const size_t whole = values.size() - values.size() % kMaxLanes;
  RoundingReport report = round_vectors(format, values.data(), values.data(), whole, noise);
  if (const std::span<float> rest = values.subspan(whole); !rest.empty()) {
    std::array<float, kMaxLanes> padded{};
    std::ranges::copy(rest, padded.begin());
    if (noise.places != nullptr) noise.places += whole;
    report += round_vectors(format, padded.data(), padded.data(), rest.size(), noise);
    std::copy_n(padded.begin(), rest.size(), rest.begin());
  }
  return report;
}

}  // namespace

RoundingReport round_in_place(Format format, std::span<float> values) {
  return round_span(format, values, {});
}

RoundingReport round_in_place(Format format, std::span<float> values, Dither dither,
                              int64_t first) {
  if (dither.number == 0) return round_in_place(format, values);
  RoundingReport report;
  std::array<uint32_t, 32 * kMaxLanes> places;
  for (size_t done = 0; done < values.size(); done += places.size()) {
    const size_t count = std::min(places.size(), values.size() - done);
    std::iota(places.begin(), places.begin() + round_up(count, kMaxLanes),
              static_cast<uint32_t>(first + done));
    report += round_span(format, values.subspan(done, count), {dither, places.data()});
  }
  return report;
}

float round_to(Format format, float value, Dither dither, int64_t place) {
  round_in_place(format, {&value, 1}, dither, place);
  return value;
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
