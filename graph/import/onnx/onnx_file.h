#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graph/import/operators/node_graph.h"

namespace wafersim {

/// An ONNX file as plain data, with its local functions written out.
struct OnnxFile {
  struct Dimension {
    std::optional<int64_t> size;
    std::string symbol;  ///< May be empty even if there is no size.
  };
  struct Input {
    std::string name;
    std::vector<Dimension> shape;
    operators::ElementType type = operators::ElementType::real;
  };

  int opset = 0;
  std::vector<Input> inputs;  ///< Without those that have an initializer.
  operators::Body body;
  std::optional<std::string> narrow_format;  ///< `float16` or `bfloat16`, if its weights have that.
};

OnnxFile read_onnx_file(const std::filesystem::path& file);

}  // namespace wafersim
