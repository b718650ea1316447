#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

#include "graph/import/python_json.h"
#include "graph/import/translation.h"

namespace wafersim::keras {

/// Its maps are sorted by key, which is also the order in which Keras flattens them.
using KerasJson = nlohmann::json;

inline constexpr int64_t kMostJsonBytes = 16 << 20;
inline constexpr size_t kMostJsonKeys = 1024;

/// Reads what Python's `json` writes, and gives tuples, arrays and tensors as plain lists.
KerasJson parse_json(std::string_view text, const std::filesystem::path& file);

/// Null if it is absent, or if `map` is no map.
const KerasJson& field(const KerasJson& map, std::string_view key);
/// Empty unless it is text.
std::string text_field(const KerasJson& map, std::string_view key);

/// A number as an integer. One far past any size or place, such as 1e30, is brought to where sums
/// of it still fit. Anything else throws a JSON exception.
int64_t whole_in(const auto& number) {
  constexpr double kFar = 0x1p48;
  return static_cast<int64_t>(std::clamp(number.template get<double>(), -kFar, kFar));
}

/// A value for a workload. A float32 that Keras widened, such as 0.00999999977, is 0.01 again.
Tree tidied(const KerasJson& value);

/// Keras's own rule, by which `Conv2DTranspose` is `conv2d_transpose` and `ReLU` is `re_lu`.
std::string snake_case(std::string_view class_name);

/// A part of a model has no counterpart. It says what kind of thing, and its catcher where.
struct Untranslatable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Its name says all.
struct UnknownClass : Untranslatable {
  UnknownClass() : Untranslatable("") {}
};

}  // namespace wafersim::keras
