#include "session/data/dataset.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace wafersim {

Field Field::of(std::vector<float> values, int64_t size) {
  return {size, [values = std::move(values)](int64_t row, std::span<float> out) {
            std::copy_n(values.begin() + row * std::ssize(out), out.size(), out.begin());
          }};
}

Dataset Dataset::of(const Batch& batch) {
  const auto field_of = [&](const std::vector<float>& values) {
    if (batch.rows < 1 || std::ssize(values) % batch.rows != 0) {
      throw InputError({},
                       fmt::format("a batch of {} rows has {} values", batch.rows, values.size()),
                       "give at least one row, and as many values for each");
    }
    return Field::of(values, std::ssize(values) / batch.rows);
  };
  Dataset dataset{batch.rows};
  for (const auto& values : batch.inputs) dataset.inputs.push_back(field_of(values));
  for (const auto& values : batch.labels) dataset.labels.push_back(field_of(values));
  return dataset;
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
