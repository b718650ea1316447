#pragma once

#include "base/chip.h"
#include "pe/core/sequencer.h"
#include "sim/cell.h"
#include "sim/timing.h"

namespace wafersim {

/// The demands that a cell makes on each part of the chip. They bound its time from below, and
/// explain the time that an engine measures.
class RoutineAccount {
 public:
  RoutineAccount(const Cell& cell, const Chip& chip);

  /// No engine can time the cell at less.
  double least_cycles() const;
  int64_t flit_hops() const { return flit_hops_; }
  /// The PE with the most arithmetic and set-up, which is the first of its class.
  Point busiest_tile() const { return busiest_tile_; }

  /// What an engine saw of the tiles.
  struct Measured {
    double cycles = 0;
    int64_t flit_hops = 0;
    Spent busiest_spent;
    double busiest_active_until = 0;
  };
  RoutineTiming explain(const Measured& measured) const;

 private:
  Bottleneck ports_;  ///< What they lead to.
  Point busiest_tile_;
  double pe_cycles_ = 0;
  double ramp_cycles_ = 0;  ///< Of the busiest ramp of a PE.
  double io_cycles_ = 0;    ///< Of the host's link, or of its busiest port if that takes longer.
  int64_t flit_hops_ = 0;
};

/// The demands of the busiest zone: no engine can time a step at less.
double least_cycles(const Program& program, const Chip& chip);

}  // namespace wafersim
