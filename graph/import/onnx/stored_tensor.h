#pragma once

#include <filesystem>
#include <memory>

#include "graph/import/operators/node_graph.h"

namespace onnx {
class TensorProto;
}

namespace wafersim {

/// Checks that a tensor has as much data as its shape says, in the file or beside it, and reads
/// none. Nothing if its type is not an ordinary number.
std::optional<operators::StoredArray> stored_tensor(std::shared_ptr<const onnx::TensorProto> tensor,
                                                    const std::filesystem::path& file);

}  // namespace wafersim
