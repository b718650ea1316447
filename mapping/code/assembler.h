#pragma once

#include <utility>
#include <vector>

#include "sim/program.h"

namespace wafersim {

/// Collects a program's buffers, instructions and routines.
class Assembler {
 public:
  /// `outline` has the zones and the sweeps, but no code yet. The tensors must outlive this.
  Assembler(const std::vector<Tensor>& tensors, Program outline)
      : tensors_(tensors), program_(std::move(outline)) {}

  const Program& program() const { return program_; }
  const Tensor& tensor(TensorId id) const { return tensors_[id]; }
  const Buffer& buffer(int id) const { return program_.code.buffers[id]; }
  Buffer& buffer(int id) { return program_.code.buffers[id]; }

  int add_buffer(TensorId id, const Layout& layout);
  /// For a passing copy, which is not where a variable lives.
  int add_scratch(TensorId id, const Layout& layout);
  /// For sums on their way to becoming the tensor.
  int add_sums(TensorId id, const Layout& layout, Format format = kFloat32);
  /// The host's copy of a tensor, as its ports reach it.
  int add_host_buffer(TensorId id, Format format);

  Operand memory(int id, std::vector<int> axes, std::vector<Window> windows = {}) const;
  /// In an instruction whose space is the buffer's own shape.
  Operand memory(int id) const;

  int add_instruction(Instruction instruction);
  void add_routine(int sweep, Routine routine) {
    routines_.emplace_back(sweep, std::move(routine));
  }

  /// Colours the routes, and puts the routines in order. The buffers have no addresses yet.
  Program finish() &&;
  /// Good enough to count its work.
  Program finish_without_colours() &&;

 private:
  const std::vector<Tensor>& tensors_;
  Program program_;
  std::vector<std::pair<int, Routine>> routines_;
};

}  // namespace wafersim
