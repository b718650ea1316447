#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fabric/agenda.h"
#include "fabric/colour_routers.h"
#include "fabric/snapshot.h"
#include "fabric/wires.h"

namespace wafersim {

/// A band of rows of colour routers, with their cores. It runs only those that have work, and
/// touches no other band's part of the routers' state. A `queue` is the number of a switch.
///
/// In a cycle a router offers each colour's front wavelet to all the outputs of that colour,
/// longest-waiting colour first, and drops the wavelet once every output has taken it. A full queue
/// holds up its own colour only.
class Region {
 public:
  /// The routers' last row is that of the host's ports. They must outlive it.
  Region(Rect tiles, ColourRouters& routers, const FabricRates& rates);

  void join_south(Region& neighbour) { wires_.join_south(neighbour.wires_); }
  void attach(int tile, Clocked& core);

  Cycle tick(Cycle now);
  /// The routers and cores that ran in the last tick.
  int load() const { return load_; }
  /// Wavelets that have come in over a link between two routers.
  int64_t hops() const { return hops_; }
  /// Notes what has set out for its tiles in this cycle, which all bands must have run.
  void note_flits(Cycle now, Snapshot& snapshot);

  // For its cores, while they tick.
  bool can_send(int queue);
  void send(int queue, Wavelet wavelet);
  bool has_arrived(int queue) const { return !switches_[queue].to_core.empty(); }
  bool can_receive(int queue);
  Wavelet receive(int queue);

 private:
  struct Transfer {
    int queue;
    Wavelet wavelet;
  };

  /// One direction of a core's ramp. At a host port, each wavelet also takes the host's link.
  struct Ramp {
    Throttle throttle;
    Cycle host_slot = kNever;  ///< When the next wavelet may cross the host's link, once booked.
  };

  struct Socket {
    Clocked* core = nullptr;
    Ramp up;
    Ramp down;
  };

  void take_arrivals();
  void take_credit(unsigned sender);
  void run_router(int tile);
  void count_stalls(int tile);
  bool forward(int queue);
  bool copy_front(int queue, int port);
  void return_credit(Wires<Transfer>& wires, int queue, int side);
  void run_core(int tile);
  bool may_cross(Ramp& ramp, Throttle& host_link, int tile);
  void cross(Ramp& ramp) const;

  Wires<Transfer>& wires_to(int queue);
  Socket& socket_at(int tile) { return sockets_[tile - first_tile_]; }
  void wake_router(int tile, Cycle when) { due_routers_.add(tile - first_tile_, when); }
  void wake_core(int tile, Cycle when) { due_cores_.add(tile - first_tile_, when); }
  void note_sending() { busy_until_ = now_ + longest_latency_; }

  ColourRouters& routers_;
  std::span<Switch> switches_;
  FabricRates rates_;
  int first_tile_;
  int first_host_port_;
  int first_queue_;
  int end_queue_;
  int longest_latency_;

  std::vector<Socket> sockets_;
  Agenda due_routers_;
  Agenda due_cores_;
  BandWires<Transfer> wires_;
  DelayLine<Transfer> up_ramps_;
  DelayLine<Transfer> down_ramps_;
  Throttle from_host_;
  Throttle to_host_;

  Cycle now_ = 0;
  Cycle busy_until_ = 0;  ///< Until then, something that it sent may be under way.
  int load_ = 0;
  int64_t hops_ = 0;
};

/// A core's end of a route that it sends on.
class OutputQueue {
 public:
  OutputQueue() = default;
  OutputQueue(Region& region, int number) : region_(&region), number_(number) {}

  /// If not, the core ticks again when the answer may have changed.
  bool can_send() const { return region_->can_send(number_); }
  void send(Wavelet wavelet) const { region_->send(number_, wavelet); }
  int number() const { return number_; }

 private:
  Region* region_ = nullptr;
  int number_ = 0;
};

/// A core's end of a route that it reads.
class InputQueue {
 public:
  InputQueue() = default;
  InputQueue(Region& region, int number) : region_(&region), number_(number) {}

  bool has_arrived() const { return region_->has_arrived(number_); }
  /// If not, the core ticks again when the answer may have changed.
  bool can_receive() const { return region_->can_receive(number_); }
  Wavelet receive() const { return region_->receive(number_); }

 private:
  Region* region_ = nullptr;
  int number_ = 0;
};

}  // namespace wafersim
