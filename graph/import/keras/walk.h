#pragma once

#include <cstdint>
#include <optional>

#include "graph/import/keras/call.h"

namespace wafersim::keras {

struct Walked {
  KerasJson outputs;  ///< Handles, in the model's own nest of lists and maps.
  std::optional<int64_t> batch_size;
};

/// Adds a model's inputs to a network, and then each call in it and in the models within it. A call
/// that cannot be translated becomes a failure there, and the walk goes on.
Walked walk_model(KerasLayer& model, Network& network, const Surroundings& around,
                  const ImportOptions& options);

}  // namespace wafersim::keras
