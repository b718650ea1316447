#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "graph/import/operators/draft.h"

namespace wafersim::operators {

/// A model as a list of layers. The inputs come first, in the graph's order.
struct DraftModel {
  Drafts drafts;
  std::vector<int> outputs;
  std::vector<std::string> assumptions;
};

/// A graph that is too large at any batch.
struct TooLarge : InputError {
  using InputError::InputError;
};

/// Gives each node its layers. Throws one InputError that names all that it cannot translate.
DraftModel draft_model(const NodeGraph& graph);

}  // namespace wafersim::operators
