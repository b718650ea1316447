#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "graph/import/operators/draft.h"

namespace wafersim::operators {

/// A model as a list of layers. The inputs come first, in the graph's order.
struct DraftModel {
  Drafts drafts;
  std::vector<int> outputs;
  std::vector<std::string> assumptions;
  std::vector<int64_t> before_batch;  ///< For each output, as in TranslatedOutput.
};

/// A refusal that another choice of the batch might avoid.
struct Obstructed : InputError {
  Obstructed(const InputError& error, std::string why)
      : InputError(error), clause(std::move(why)) {}

  std::string clause;  ///< The first obstacle, in words that can follow "since".
};

/// Gives each node its layers. Throws one InputError that names all that it cannot translate.
/// Each of the `held` weights becomes a layer, from which others compute the views that they need.
DraftModel draft_model(const NodeGraph& graph, const std::set<std::string>& held = {});

}  // namespace wafersim::operators
