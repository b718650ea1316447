#pragma once

#include <functional>
#include <vector>

#include "graph/import/keras/hierarchy.h"

// How a functional model is wired, in one form for every version of Keras.

namespace wafersim::keras {

/// One result of one call of a member of the model.
struct Source {
  size_t call = 0;
  size_t result = 0;
};

/// In the maps and lists here, each tensor is a marker that `with_sources` replaces.
struct Connections {
  struct Call {
    KerasLayer* layer;
    KerasJson given;  ///< `args` and `kwargs`. An input has one call, with neither.
  };

  std::vector<Call> calls;
  std::vector<size_t> order;  ///< Each call after those that it reads.
  std::vector<size_t> inputs;
  KerasJson outputs;
};

Connections read_connections(const KerasLayer& model, int major_version);

KerasJson with_sources(KerasJson value, const std::function<KerasJson(Source)>& replacement);

}  // namespace wafersim::keras
