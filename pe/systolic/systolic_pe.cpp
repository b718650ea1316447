#include <map>
#include <mutex>
#include <tuple>

#include "pe/matrix/matrix_core.h"
#include "pe/systolic/array.h"

namespace wafersim {
namespace {

/// The folds that the terms of a sum take along the rows. Each tap of a convolution is a product of
/// its own, with its channels along the rows, and taps share a fold only if they fit whole. A plain
/// array gets a convolution by img2col, which leaves no gaps.
int64_t folds_of_terms(const ProductShape& shape, const MatrixUnitSpec& array) {
  const int rows = array.rows;
  if (array.takes_every_product) return ceil_div(shape.taps * shape.k, rows);
  if (shape.k >= rows) return shape.taps * ceil_div(shape.k, rows);
  return ceil_div(shape.taps, rows / shape.k);
}

Folds fold(const ProductShape& shape, const MatrixUnitSpec& array) {
  if (array.stationary == Stationary::outputs) {
    return {shape.batch * ceil_div(shape.m, array.rows) * ceil_div(shape.n, array.cols),
            shape.taps * shape.k};
  }
  const ProductShape held = array.stationary == Stationary::weights ? shape : shape.transposed();
  return {held.batch * folds_of_terms(held, array) * ceil_div(held.n, array.cols), held.m};
}

/// The busiest array's part. The arrays form teams that take different folds, and those of a team
/// hold the same factors and share the steps. The steps of a stationary sum stay together.
Folds share_out(Folds all, const MatrixUnitSpec& arrays) {
  const int largest_team = arrays.stationary == Stationary::outputs ? 1 : arrays.count;
  Folds best = all;
  for (int team = 1; team <= largest_team; ++team) {
    const Folds part{ceil_div(all.count, arrays.count / team), ceil_div(all.steps, team)};
    if (count_cycles(part, arrays) < count_cycles(best, arrays)) best = part;
  }
  return best;
}

/// Time never depends on values, so the array runs once for each distinct case.
int64_t stepped_cycles(Folds folds, const MatrixUnitSpec& array) {
  const auto key = std::tuple(folds.count, folds.steps, array.rows, array.cols, array.stationary,
                              array.double_buffered);
  static std::mutex mutex;
  static std::map<decltype(key), int64_t> known;
  const std::scoped_lock lock(mutex);
  if (!known.contains(key)) known.emplace(key, run_array(folds, array));
  return known.at(key);
}

/// A TPU's core, or a plain systolic array with a vector unit.
class SystolicPe final : public MatrixCore {
  double matrix_cycles(const ProductShape& shape, const MatrixUnitSpec& arrays,
                       UnitTiming timing) const override {
    const Folds folds = share_out(fold(shape, arrays), arrays);
    return static_cast<double>(timing == UnitTiming::stepped ? stepped_cycles(folds, arrays)
                                                             : count_cycles(folds, arrays));
  }

  /// What stays in the cells passes once, and what flows through them once for each fold that it
  /// meets. A sum that leaves the array unfinished is written, and read again.
  double matrix_bytes(const ProductShape& shape, const MatrixUnitSpec& arrays) const override {
    const ProductShape held = arrays.stationary == Stationary::inputs ? shape.transposed() : shape;
    const bool holds_sums = arrays.stationary == Stationary::outputs;
    const int64_t lefts = held.m * ceil_div(held.n, arrays.cols);
    const int64_t rights = held.n * (holds_sums ? ceil_div(held.m, arrays.rows) : 1);
    const int64_t passes_of_sums = holds_sums ? 1 : 2 * folds_of_terms(held, arrays) - 1;
    const int64_t factors = held.batch * held.taps * held.k * (lefts + rights);
    return static_cast<double>(factors * held.operand_bytes +
                               passes_of_sums * held.results() * kFloat32.bytes());
  }
};

}  // namespace

const PeModel& systolic_pe() {
  static const SystolicPe model;
  return model;
}

}  // namespace wafersim
