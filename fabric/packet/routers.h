#pragma once

#include <memory>
#include <span>

#include "base/chip.h"
#include "base/geometry.h"
#include "fabric/clock.h"
#include "fabric/link_counters.h"
#include "fabric/packet/flit.h"
#include "fabric/snapshot.h"

namespace wafersim {

/// A band of rows of wormhole routers, with virtual channels and credits. Nodes are numbered row by
/// row within the band.
class PacketRouters {
 public:
  struct Delivery {
    int node;
    Flit flit;
  };

  /// Picks the code that was compiled for this number of virtual channels.
  static std::unique_ptr<PacketRouters> make(Size size, const FabricSpec& spec);
  virtual ~PacketRouters() = default;

  /// The neighbour must have the same width and spec.
  virtual void join_south(PacketRouters& neighbour) = 0;

  /// Begins a cycle. Returns the flits that reach their sinks in it.
  virtual std::span<const Delivery> receive(Cycle now) = 0;
  /// Sends a source's next flit, if it has a credit. A source may try once in a cycle.
  virtual bool inject(int node, Flit flit, Cycle now) = 0;
  /// Ends a cycle. Returns the next one while anything that was sent from this band may be under
  /// way, or else kNever.
  virtual Cycle forward(Cycle now) = 0;

  /// The flits that bid for an output in the last cycle.
  virtual int load() const = 0;
  /// Adds the band's links to those of the bands north of it.
  virtual void append_counters(LinkCounters& links) const = 0;
  /// Notes its queues, and what has set out for its nodes in this cycle, which all bands must have
  /// run. `nodes` is where the band lies.
  virtual void note(const Rect& nodes, Cycle now, Snapshot& snapshot) = 0;
};

}  // namespace wafersim
