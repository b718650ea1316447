#pragma once

#include <filesystem>
#include <functional>

#include "graph/import/keras/hierarchy.h"
#include "graph/import/translation.h"

namespace wafersim::keras {

/// A model as Keras describes it, wherever that came from.
struct Config {
  std::filesystem::path source;  ///< Names it in errors.
  KerasJson model;               ///< What `model.to_json()` gives.
  KerasJson compiled;            ///< What `model.get_compile_config()` gives, or null.
  int major_version = 3;
  /// Finds the weights of a model whose layers have been translated. Empty if there are none.
  std::function<WeightSource(const KerasLayer& model)> find_weights;
};

/// Reads no file, and leaves the translation's `kind` to the caller.
Translation translate_config(const Config& config, const ImportOptions& options);

}  // namespace wafersim::keras
