#pragma once

#include <map>
#include <optional>
#include <vector>

#include "mapping/code/collectives.h"

namespace wafersim {

/// Lowers primitives on one rectangle, to local instructions and line collectives. It knows which
/// tensors lie there, and how.
///
/// Every layout in a zone lies against its south-east corner. So all chains end on the same row and
/// column, and a handful of routes serve tensors of any size.
class Zone {
 public:
  Zone(Assembler& assembler, const Rect& area, Root root = Root::south_east);

  const Rect& area() const { return area_; }
  Collectives& collectives() { return collectives_; }

  /// Lays a space out with these splits. Along a direction with none, it lies on the last line.
  Layout spread(const Shape& space, const std::vector<Split>& splits) const;

  /// Makes room here for a tensor that something is about to write.
  int add_copy(TensorId tensor, const Layout& layout);
  bool has(TensorId tensor) const { return copies_.contains(tensor); }
  /// The buffer in which a tensor first came to lie here.
  int home_of(TensorId tensor) const { return copies_.at(tensor).front(); }
  /// A buffer in which each tile of the layout has its block of a tensor that lies here. If there
  /// is none yet, the tensor is moved.
  int fetch(TensorId tensor, const Layout& wanted, const Pace& send, const Pace& receive);
  /// Gathers a tensor that lies here at the corner, which sends it on a route.
  void send_away(TensorId tensor, int route, const Pace& pace);

  /// A map or a move, with its inputs where `work` needs them.
  void compute(const Primitive& primitive, const Layout& work, std::vector<Operand> inputs,
               When when);
  /// A contraction or a reduction, whose order of sums this sets. Sums that gather over the turns
  /// of the loop are finished `afterwards`. With no sink, the result stays on the last line.
  void sum(Primitive& primitive, const Layout& work, std::vector<Operand> inputs, When when,
           When afterwards, std::optional<Sink> sink = {});

 private:
  int move(int source, const Layout& wanted, const Pace& send, const Pace& receive);
  int move_along(Along line, int source, const Layout& wanted, const Pace& send,
                 const Pace& receive);
  int output_buffer(TensorId tensor, const Layout& layout);

  Assembler& assembler_;
  Rect area_;
  Collectives collectives_;
  std::map<TensorId, std::vector<int>> copies_;
};

/// The pace of a transfer that handles one operand of a loop's work in the same turns.
Pace pace_of(const Layout& operand, When when, int layer);

}  // namespace wafersim
