#pragma once

#include <optional>
#include <string>
#include <vector>

#include "session/result/result.h"

namespace wafersim {

/// What to write in a Keras model's source for these changes to its workload. Nothing if the model
/// is not from Keras, or Keras cannot say one of them.
std::optional<std::string> in_terms_of_keras(const std::vector<KeyValue>& changes,
                                             const Result& result);

}  // namespace wafersim
