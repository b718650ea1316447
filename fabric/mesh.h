#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "base/geometry.h"
#include "fabric/region.h"
#include "fabric/route.h"
#include "fabric/wavelet_queue.h"

namespace wafersim {

/// The routers of a grid of PEs, and of the row of host ports along its south edge.
///
/// A router has one queue for each colour that passes it. In a cycle it offers each queue's front
/// wavelet to all the outputs of that colour, longest-waiting colour first, and drops the wavelet
/// once every output has taken it. A full queue holds up its own colour only.
class Mesh {
 public:
  using QueueId = int;

  /// The routes must outlive the mesh, and no two may have the same colour in one router.
  Mesh(Size grid, std::span<const Route> routes, const FabricRates& rates, Clock& clock);

  /// Puts a core on a tile's ramp. It first ticks in cycle 0, and also whenever the answer of
  /// `can_send` or `can_receive` may have turned to yes.
  void attach(Point tile, Clocked& core);

  /// A core's ends of a route.
  QueueId output_queue(Point tile, int route) const;
  QueueId input_queue(Point tile, int route) const;

  bool can_send(QueueId queue, Cycle now);
  void send(QueueId queue, Wavelet wavelet, Cycle now);
  bool can_receive(QueueId queue, Cycle now);
  Wavelet receive(QueueId queue, Cycle now);

  /// If an output queue is full, the core whose unread wavelets back up into it.
  std::optional<Point> blocker_of(QueueId queue) const;

  /// Wavelets that have crossed a link between two routers.
  int64_t hops() const { return hops_; }

 private:
  /// A router's setting for one colour.
  struct Switch {
    int colour = 0;
    QueueId input = 0;
    PortMask outputs = 0;
    PortMask unserved = 0;  ///< The outputs that have yet to take the front wavelet.
    std::array<QueueId, kPorts> targets{};
  };

  /// One direction of a core's ramp. At a host port, each wavelet also takes the host's link.
  struct Ramp {
    Throttle throttle;
    Cycle host_slot = kNever;  ///< When the next wavelet may cross the host's link, once booked.
  };

  struct Tile {
    std::vector<Switch> switches;  ///< The one that has waited longest comes first.
    std::array<Throttle, kPorts> outputs;
    Ramp up;
    Ramp down;
    Clocked* core = nullptr;
  };

  static int router_agent(int tile) { return 2 * tile; }
  static int core_agent(int tile) { return 2 * tile + 1; }
  static int tile_of(int agent) { return agent / 2; }
  static bool is_core(int agent) { return agent % 2 == 1; }
  int number_of(Point tile) const { return tile.y * grid_.width + tile.x; }

  void lay_tree(const Route& route, Point source);
  QueueId add_queue(QueueSpec spec, int writer, int reader);
  const Switch& switch_at(int tile, int colour) const;

  void run_agent(int agent, Cycle now);
  void run_router(int tile, Cycle now);
  bool forward(int tile, Switch& setting, Cycle now);
  bool may_push(WaveletQueue& queue, Cycle now);
  void pop(WaveletQueue& queue, Cycle now);
  bool is_free(const Throttle& throttle, int agent, Cycle now);
  bool may_cross(Ramp& ramp, Throttle& host_link, int core, Cycle now);
  void cross(Ramp& ramp, Cycle now) const;
  void wake(int agent, Cycle when) {
    (agent < host_ports_.first_agent() ? wafer_ : host_ports_).wake(agent, when);
  }

  Size grid_;
  std::span<const Route> routes_;
  FabricRates rates_;
  std::vector<Tile> tiles_;
  std::vector<WaveletQueue> queues_;
  Throttle from_host_;
  Throttle to_host_;
  Region wafer_;
  Region host_ports_;
  int64_t hops_ = 0;
};

}  // namespace wafersim
