#include "session/data/dataset.h"

#include <algorithm>

namespace wafersim {

Field Field::of(std::vector<float> values, int64_t size) {
  return {size, [values = std::move(values)](int64_t row, std::span<float> out) {
            std::copy_n(values.begin() + row * std::ssize(out), out.size(), out.begin());
          }};
}

Batch Dataset::gather(int64_t first, int64_t count,
                      const std::function<int64_t(int64_t)>& row_at) const {
  Batch batch{count, std::vector<float>(count * inputs.size),
              std::vector<float>(count * labels.size)};
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = row_at(first + i);
    inputs.read(row, std::span(batch.inputs).subspan(i * inputs.size, inputs.size));
    if (labels.size == 0) continue;
    labels.read(row, std::span(batch.labels).subspan(i * labels.size, labels.size));
  }
  return batch;
}

Batch Dataset::slice(int64_t first, int64_t most) const {
  return gather(first, std::min(most, rows - first), std::identity());
}

}  // namespace wafersim
