#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/import/operators/drafting.h"
#include "graph/import/translation.h"

namespace wafersim::operators {

struct TranslatedOutput {
  std::string layer;
  /// In row-major order the graph's output is this many × the batch × the rest. It is 0 if the
  /// output is the same for all samples, or if the batch is of one.
  int64_t before_batch = 0;
};

struct TranslatedGraph {
  Translation translation;  ///< Its `kind` is for the caller to give.
  /// By `<layer>/<weight>`, where in the graph's stored arrays each weight's elements lie, so that
  /// trained ones can be put back. A weight that layers share is there once.
  std::map<std::string, Array> origins;
  std::vector<int> inputs;  ///< The places of those of the graph's inputs that the model has.
  std::vector<TranslatedOutput> outputs;
  /// By layer, the first output of each node whose work it does, in the graph's order.
  std::map<std::string, std::vector<std::string>> nodes;
};

/// Throws one InputError that names all that it cannot translate.
TranslatedGraph translate_graph(const NodeGraph& graph);

}  // namespace wafersim::operators
