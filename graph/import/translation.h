#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model/weight_source.h"

namespace wafersim {

/// A tree of maps, lists and scalars whose keys keep their order.
using Tree = nlohmann::ordered_json;

/// A foreign file in the words of a workload. Running the file and running what `convert` wrote
/// from it both start from here, so they cannot differ.
struct Translation {
  std::string kind;  ///< For people, such as "Keras 3 archive".
  /// `model`, and what the file says of `data`, `optimizer`, `precision` and `run`.
  Tree workload = Tree::object();
  WeightSource weights;                  ///< Empty if the file has none.
  std::vector<std::string> assumptions;  ///< What the file left open, and what was taken for it.
};

// What is taken for a size that a file and its user leave open.
inline constexpr int64_t kUsualSequenceLength = 128;
inline constexpr int64_t kUsualImageSize = 224;

inline constexpr std::string_view kKerasPolicies[] = {"float32", "float16", "bfloat16",
                                                      "mixed_float16", "mixed_bfloat16"};

/// What the user has chosen, where a file may leave it open.
struct ImportOptions {
  std::optional<int64_t> sequence_length;
};

// Each throws one InputError that names all that it cannot translate.

/// A `.keras` archive, or an HDF5 file of Keras 2 or 3.
Translation import_keras(const std::filesystem::path& file, const ImportOptions& options);
Translation import_onnx(const std::filesystem::path& file, const ImportOptions& options);
/// A `config.json`, or the folder that holds one.
Translation import_hugging_face(const std::filesystem::path& path, const ImportOptions& options);
Translation import_model_zoo(const std::filesystem::path& file, const ImportOptions& options);
Translation import_scale_sim(const std::filesystem::path& file, const ImportOptions& options);

}  // namespace wafersim
