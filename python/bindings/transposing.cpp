#include "python/bindings/transposing.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace wafersim {
namespace {

using Four = float __attribute__((vector_size(16)));

void transpose_four_by_four(const float* from, size_t from_stride, float* to, size_t to_stride) {
  Four in[4];
  for (size_t i = 0; i < 4; ++i) std::memcpy(&in[i], from + i * from_stride, sizeof(Four));
  const auto low = [](Four a, Four b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
  const auto high = [](Four a, Four b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
  const Four left[] = {low(in[0], in[2]), low(in[1], in[3])};
  const Four right[] = {high(in[0], in[2]), high(in[1], in[3])};
  const Four out[] = {low(left[0], left[1]), high(left[0], left[1]), low(right[0], right[1]),
                      high(right[0], right[1])};
  for (size_t i = 0; i < 4; ++i) std::memcpy(to + i * to_stride, &out[i], sizeof(Four));
}

}  // namespace

std::vector<float> transposed(const ArrayIn<float>& matrix) {
  ensure(matrix.ndim() == 2, "only a matrix is transposed");
  constexpr size_t kBand = 16;  // So many rows fill a cache line of each column.
  const size_t rows = matrix.shape(0);
  const size_t columns = matrix.shape(1);
  const size_t whole_rows = rows / 4 * 4;
  const size_t whole_columns = columns / 4 * 4;
  const float* const in = matrix.data();
  std::vector<float> out(matrix.size());
  for (size_t band = 0; band < whole_rows; band += kBand) {
    for (size_t x = 0; x < whole_columns; x += 4) {
      for (size_t y = band; y < std::min(band + kBand, whole_rows); y += 4) {
        transpose_four_by_four(in + y * columns + x, columns, &out[x * rows + y], rows);
      }
    }
  }
  for (size_t y = 0; y < rows; ++y) {
    for (size_t x = y < whole_rows ? whole_columns : 0; x < columns; ++x) {
      out[x * rows + y] = in[y * columns + x];
    }
  }
  return out;
}

}  // namespace wafersim
