#pragma once

#include <unordered_map>

#include "mapping/lower/cell_routine.h"
#include "mapping/plan/grain.h"
#include "mapping/plan/groundwork.h"

namespace wafersim {

/// Knows which tensors lie on a zone, and moves them: into other layouts, to the next zone, and to
/// and from the host. A tensor has one home on a zone; other copies last for one primitive.
class ZoneTensors {
 public:
  /// The first two must outlive it.
  ZoneTensors(Assembler& assembler, const Groundwork& groundwork, const Grain& grain)
      : assembler_(assembler), groundwork_(groundwork), grain_(grain) {}

  Assembler& assembler() { return assembler_; }
  const Groundwork& groundwork() const { return groundwork_; }
  const Grain& grain() const { return grain_; }

  Layout home_layout(TensorId tensor) const;
  bool has(TensorId tensor) const { return homes_.contains(tensor); }
  /// Its buffer, if need be after the host has sent it.
  int at_home(TensorId tensor, Slot slot);
  /// Gives it a home without any code, as for a variable that comes with the program.
  int make_home(TensorId tensor);
  void forget(TensorId tensor) { homes_.erase(tensor); }

  /// A buffer in which each tile has its block of `wanted`. What is not here comes from the host.
  int fetch(TensorId tensor, const Layout& wanted, Slot slot);
  /// Likewise, from a buffer; but along `left_out`, the result may still lie as the source does.
  int rearrange(int source, const Layout& wanted, Slot slot, std::optional<Along> left_out = {});

  /// A buffer for a primitive to write a tensor to, which `settle` then takes home.
  int buffer_for(TensorId tensor, const Layout& layout);
  void settle(int buffer, Slot slot);

  void reshape(TensorId from, TensorId to, Slot slot);
  void send_to_host(TensorId tensor, Slot slot);
  void carry_to(ZoneTensors& neighbour, TensorId tensor, Slot slot);
  /// Copies a buffer into another that it serves, rounding as it goes.
  void copy(int source, int target, Slot slot);

 private:
  void run(const Transfer& transfer, Slot slot);
  /// Rather than once for each column that has a copy.
  bool is_worth_sending_once(TensorId tensor, const Layout& layout) const;
  int from_host(TensorId tensor, const Layout& layout, Slot slot);

  Assembler& assembler_;
  const Groundwork& groundwork_;
  Grain grain_;
  std::unordered_map<TensorId, int> homes_;
};

/// An instruction that copies one buffer into another of the same shape.
Instruction copy_of(const Assembler& assembler, int source, int target);

}  // namespace wafersim
