#pragma once

#include <functional>

#include "pe/arithmetic.h"
#include "sim/cell.h"
#include "sim/cycle/cell_run.h"
#include "sim/program.h"

namespace wafersim {

class Memories;

/// One routine, on one micro-batch of one replica.
struct Launch {
  const Cell& cell;
  const Sweep& sweep;
  int replica = 0;
  int64_t micro_batch = 0;
  Memories* memories = nullptr;  ///< Null if no values are computed.
  RandomKey key;

  int64_t share() const { return micro_batch * cell.program.replicas_of(sweep) + replica; }
  /// Visits each repeat of the cell, with the corner of its grid.
  void for_each_cell(const std::function<void(Point, const WorkplaceOf&)>& visit) const;
};

/// Carries out a launch, and answers whether to go on.
using Launcher = std::function<bool(const Launch&)>;

/// Goes through a step in the order that defines a program's values, and does the weight store's
/// part of it. `values` is read and written as by ValuesEngine::run.
void for_each_launch(const Program& program, TensorValues& values, RandomKey key,
                     const Launcher& launcher);
/// The same order without values, and so for the first replica only.
void for_each_launch(const Program& program, const Launcher& launcher);

}  // namespace wafersim
