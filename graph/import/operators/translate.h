#pragma once

#include <map>
#include <string>

#include "graph/import/operators/drafting.h"
#include "graph/import/translation.h"

namespace wafersim::operators {

struct TranslatedGraph {
  Translation translation;  ///< Its `kind` is for the caller to give.
  /// By `<layer>/<weight>`, where in the graph's stored arrays each weight's elements lie, so that
  /// trained ones can be put back. A weight that layers share is there once.
  std::map<std::string, Array> origins;
};

/// Throws one InputError that names all that it cannot translate.
TranslatedGraph translate_graph(const NodeGraph& graph);

}  // namespace wafersim::operators
