#pragma once

#include <vector>

#include "base/chip.h"
#include "fabric/clock.h"
#include "sim/program.h"
#include "sim/timing.h"

namespace wafersim {

/// For each routine, what passes between its zones being free and its first instruction.
std::vector<BoundCycles> launch_costs(const Program& program, const Chip& chip);

/// For each routine, how long its first launch of a step waits: for the store to get ready to serve
/// layers whose weights no earlier routine has asked for, or for exchanges between chips.
std::vector<Cycle> first_waits(const Program& program, const Chip& chip);

/// How often a step launches each routine of a sweep. What a wafer's first replica does for all,
/// each chip of a cluster does for itself.
int64_t launches_of(const Sweep& sweep, const Program& program);

/// Of the tree that joins so many wafers to the weight store.
int tree_nodes(int systems);

/// The store's memory is what limits it: each operand passes once to or from its processors.
double store_bytes_of(const Primitive& primitive, const Dataflow& dataflow);

/// One chip's part of an input or an output.
double fed_bytes(const Tensor& tensor, int systems);

/// How long the host's link takes to bring a chip's batch into HBM, or its results out. It does so
/// during the step before, or after.
double feed_cycles(const Program& program, const Chip& chip);

}  // namespace wafersim
