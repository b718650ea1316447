#pragma once

#include <map>
#include <string>

#include "session/comparison/tensor_sets.h"

namespace wafersim {

inline std::string top_group(const std::string& path) { return path.substr(0, path.find('/', 1)); }

/// Each dataset's path as /<layer>/<weight>, whether a checkpoint or Keras wrote it. Keras 3 only
/// numbers a layer's weights, so their names are taken from `other`.
std::map<std::string, std::string> weight_names(const TensorSet& set, const TensorSet& other);

}  // namespace wafersim
