#include "pe/systolic/folds.h"

#include <algorithm>

namespace wafersim {

int64_t count_cycles(Folds folds, const MatrixUnitSpec& array) {
  const int64_t loading = array.stationary == Stationary::outputs ? 0 : array.rows;
  const int64_t crossing = array.rows + array.cols - 2;
  const int64_t alone = loading + folds.steps + crossing;
  // A column takes in one weight a cycle, or gives out one stationary sum.
  const int64_t period = array.double_buffered ? std::max<int64_t>(folds.steps, array.rows) : alone;
  return (folds.count - 1) * period + alone;
}

}  // namespace wafersim
