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
  std::vector<int64_t> chosen;
  for (int64_t i = 0; i < count; ++i) chosen.push_back(row_at(first + i));
  const auto read = [&](const Field& field) {
    std::vector<float> values(count * field.size);
    for (int64_t i = 0; i < count; ++i) {
      field.read(chosen[i], std::span(values).subspan(i * field.size, field.size));
    }
    return values;
  };
  Batch batch{count};
  for (const Field& field : inputs) batch.inputs.push_back(read(field));
  for (const Field& field : labels) batch.labels.push_back(read(field));
  return batch;
}

Batch Dataset::slice(int64_t first, int64_t most) const {
  return gather(first, std::min(most, rows - first), std::identity());
}

}  // namespace wafersim
