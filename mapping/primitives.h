#pragma once

#include "graph/graph.h"
#include "sim/dataflow.h"

namespace wafersim {

/// Lowers a graph's ops to primitives, with the same tensor ids. Ops that nothing needs are
/// dropped. Element-wise ops of one layer over one space become one map where they can, and those
/// on the batch move later within their layer to that end. Sums are left in a single block.
Dataflow lower_to_primitives(const Graph& graph);

}  // namespace wafersim
