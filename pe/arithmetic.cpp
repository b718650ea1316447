#include "pe/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "pe/vector/aligned_floats.h"
#include "pe/vector/elementwise.h"

namespace wafersim {
namespace {

/// How many of `count` values fill whole vectors on every target.
size_t in_whole_vectors(size_t count) { return count - count % kMaxLanes; }

}  // namespace

RoundingReport round_in_place(Format format, std::span<float> values) {
  const size_t whole = in_whole_vectors(values.size());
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

float combine_run(Combine how, float total, const float* values, int64_t count, int64_t stride) {
  // A maximum does not depend on the order, so a long run can be folded into rows.
  constexpr int64_t kColumns = 8 * kMaxLanes;
  int64_t done = 0;
  if (how == Combine::maximum && stride == 1 && count >= 2 * kColumns) {
    std::array<float, kColumns> columns;
    columns.fill(total);
    combine_vectors(how, columns, values, count / kColumns, kColumns);
    for (const float column : columns) total = combine(how, total, column);
    done = count - count % kColumns;
  }
  for (; done < count; ++done) total = combine(how, total, values[done * stride]);
  return total;
}

void combine_rows(Combine how, std::span<float> totals, const float* rows, int64_t count,
                  int64_t stride) {
  const size_t whole = in_whole_vectors(totals.size());
  if (whole > 0) combine_vectors(how, totals.first(whole), rows, count, stride);
  for (size_t column = whole; column < totals.size(); ++column) {
    totals[column] = combine_run(how, totals[column], rows + column, count, stride);
  }
}

}  // namespace wafersim
