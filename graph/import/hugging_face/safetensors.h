#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/shape.h"
#include "pe/format.h"

namespace wafersim {

/// Where a tensor lies in a safetensors file.
struct StoredTensor {
  std::filesystem::path file;
  std::string dtype;
  std::optional<Format> format;  ///< Nothing for a type that cannot be read, such as integers.
  Shape shape;
  int64_t first_byte = 0;

  /// In row-major order. It must have a format.
  std::vector<float> read() const;
};

using StoredTensors = std::map<std::string, StoredTensor>;

/// Reads a file's header, and checks that every tensor lies within the file.
StoredTensors list_safetensors(const std::filesystem::path& file);

/// Those of `model.safetensors`, or of the shards that its index names, beside a config. Nothing if
/// there is neither.
std::optional<StoredTensors> list_safetensors_beside(const std::filesystem::path& config);

}  // namespace wafersim
