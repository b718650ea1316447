#pragma once

#include <span>
#include <vector>

#include "mapping/code/assembler.h"

namespace wafersim {

/// The loop of a routine that an instruction is in, and how many rounds late it starts.
struct When {
  int phase = 0;
  int lag = 0;
};

/// Collects one routine's routes and instructions.
///
/// Every tile runs its instructions in the order of phase, round and emission. As long as both ends
/// of each transfer get the same place in that order, no tiles can wait for each other in a circle.
class RoutineWriter {
 public:
  /// `outline` has no classes or routes yet.
  RoutineWriter(Assembler& assembler, int sweep, Routine outline)
      : assembler_(assembler), sweep_(sweep), routine_(std::move(outline)) {}

  Assembler& assembler() { return assembler_; }

  int add_phase(int64_t turns);
  int add_route(Route route);
  void emit(When when, const Rect& tiles, Instruction instruction);

  /// Sorts the tiles into classes, and hands the routine to the assembler.
  /// Classes are cut across all the tiles, or across each of `parts`, so that the corners of
  /// neighbours line up.
  void finish(std::span<const Rect> parts = {}) &&;

 private:
  struct Placement {
    int instruction;
    int phase;
    Rect tiles;
  };

  void add_classes(const Rect& part);

  Assembler& assembler_;
  int sweep_;
  Routine routine_;
  std::vector<int64_t> turns_;
  std::vector<Placement> placements_;
};

}  // namespace wafersim
