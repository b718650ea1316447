#pragma once

#include "graph/graph.h"
#include "sim/dataflow.h"

namespace wafersim {

/// Lowers a graph's ops to primitives, in the same order and with the same tensor ids. Ops that
/// nothing needs are dropped, and each run of element-wise ops of one layer over one space becomes
/// one map. Sums are left in a single block.
Dataflow lower_to_primitives(const Graph& graph);

}  // namespace wafersim
