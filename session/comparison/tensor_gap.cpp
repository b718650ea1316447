#include "session/comparison/tensor_gap.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "base/units.h"
#include "session/comparison/difference.h"

namespace wafersim {
namespace {

constexpr int64_t kValuesInBlock = 1 << 22;

std::optional<LastPlace> coarser_unit(const DatasetRef& base, const DatasetRef& next) {
  std::optional<LastPlace> unit;
  for (const DatasetRef* dataset : {&base, &next}) {
    const Hdf5Number type = dataset->file.number_type(dataset->path).value();
    if (type.exponent_bits == 0) continue;
    if (!unit || type.fraction_bits < unit->fraction_bits) unit = LastPlace::of(type);
  }
  return unit;
}

void check_size(const DatasetRef& dataset, const Shape& shape) {
  const int64_t count = element_count(shape);
  if (count <= kMostHdf5Values && count / shape.front() <= kMostValuesInRow) return;
  throw InputError(
      {dataset.file.file()},
      fmt::format("{} is too large: a tensor may have {} values, and each of its rows {}",
                  dataset.path, format_exact(kMostHdf5Values), format_exact(kMostValuesInRow)),
      "store it in parts");
}

void count_kind(double value, TensorGap::Side& side) {
  side.nans += std::isnan(value);
  side.infinities += std::isinf(value);
}

}  // namespace

double TensorGap::relative() const { return relative_to(largest, max_absolute); }

double TensorGap::rms() const {
  return std::sqrt(relative_to(double(element_count(shape) - not_finite), sum_of_squares));
}

void TensorGap::add(const Place& place) {
  count_kind(place.base, base);
  count_kind(place.next, next);
  if (std::isfinite(place.base)) largest = std::max(largest, std::abs(place.base));
  if (same_number(place.base, place.next)) return;
  ++differing;
  if (!std::isfinite(place.base) || !std::isfinite(place.next)) {
    if (++not_finite == 1) worst = place;
    return;
  }
  const double error = std::abs(place.next - place.base);
  if (error > max_absolute && not_finite == 0) worst = place;
  max_absolute = std::max(max_absolute, error);
  max_pointwise = std::max(max_pointwise, error / std::abs(place.base));
  if (unit) max_units = std::max(max_units, unit->units_between(place.base, place.next));
  sum_of_squares += error * error;
}

TensorGap compare_tensors(const DatasetRef& base, const DatasetRef& next,
                          const std::optional<LastPlace>& unit) {
  TensorGap gap{.name = base.path,
                .shape = base.file.shape(base.path),
                .unit = unit ? unit : coarser_unit(base, next)};
  int64_t index = 0;
  const auto add_all = [&](const std::vector<double>& ours, const std::vector<double>& theirs) {
    for (size_t i = 0; i < ours.size(); ++i) gap.add({index++, ours[i], theirs[i]});
  };
  if (element_count(gap.shape) <= kValuesInBlock) {
    add_all(base.file.doubles(base.path), next.file.doubles(next.path));
    return gap;
  }

  check_size(base, gap.shape);
  const int64_t rows = gap.shape.front();
  const int64_t block = ceil_div(kValuesInBlock, element_count(gap.shape) / rows);
  for (int64_t row = 0; row < rows; row += block) {
    const int64_t count = std::min(block, rows - row);
    add_all(base.file.double_rows(base.path, row, count),
            next.file.double_rows(next.path, row, count));
  }
  return gap;
}

}  // namespace wafersim
