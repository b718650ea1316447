#pragma once

#include <span>
#include <vector>

#include "base/chip.h"
#include "sim/program.h"

namespace wafersim {

/// The loop that an instruction is in, and how many rounds late it starts.
struct When {
  int phase = 0;
  int lag = 0;
};

/// An instruction's place in the program.
struct Placement {
  Rect tiles;
  int phase = 0;
};

/// Collects a program's buffers, routes and instructions.
///
/// Every tile runs its instructions in the order of phase, round and emission. As long as both ends
/// of each transfer get the same place in that order, no tiles can wait for each other in a circle.
class Assembler {
 public:
  Assembler(Dataflow dataflow, Execution execution);

  Dataflow& dataflow() { return program_.dataflow; }
  const Tensor& tensor(TensorId id) const { return program_.dataflow.tensors[id]; }
  const Buffer& buffer(int id) const { return program_.code.buffers[id]; }
  Route& route(int id) { return program_.routes[id]; }
  int64_t turns(int phase) const { return turns_[phase]; }

  int add_phase(int64_t turns);
  int add_route(Route route);
  int add_buffer(TensorId id, const Layout& layout);
  /// For a passing copy, which is not where a variable lives.
  int add_scratch(TensorId id, const Layout& layout);
  /// For float32 sums on their way to becoming the tensor.
  int add_sums(TensorId id, const Layout& layout);
  /// The host's copy of a tensor, as these ports reach it.
  int add_host_buffer(TensorId id, const Rect& ports);

  Operand memory(int id, std::vector<int> axes) const;
  /// In an instruction whose space is the buffer's own shape.
  Operand memory(int id) const;

  /// Returns the instruction's number.
  int emit(When when, const Rect& tiles, Instruction instruction);
  void set_tiles(int instruction, const Rect& tiles) { placements_[instruction].tiles = tiles; }

  /// Sorts the tiles of each zone into classes, and gives each buffer its address. The addresses
  /// may lie beyond the SRAM, and the routes have no colours yet.
  Program finish(Size grid, std::span<const Rect> zones, const PeSpec& pe) &&;

 private:
  Program program_;
  std::vector<int64_t> turns_;
  std::vector<Placement> placements_;
};

}  // namespace wafersim
