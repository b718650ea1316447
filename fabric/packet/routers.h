#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "base/chip.h"
#include "base/geometry.h"
#include "fabric/delay_line.h"
#include "fabric/route.h"

namespace wafersim {

/// A packet's unit of flow control. A head is whatever follows a tail.
struct Flit {
  uint32_t payload;
  int16_t east;  ///< The links still to cross; negative for west.
  int16_t south;
  bool is_tail;
};

/// A band of rows of wormhole routers, with virtual channels and credits. Packets go along x, then
/// along y. Nodes are numbered row by row within the band.
///
/// There is no router object. A cycle is a few passes over flat arrays, each of which does one
/// stage for every flit that waits in the band, with hardly a branch that depends on the traffic.
class PacketRouters {
 public:
  struct Delivery {
    int node;
    Flit flit;
  };

  PacketRouters(Size size, const FabricSpec& spec);
  void join_south(PacketRouters& neighbour);

  /// Begins a cycle. Returns the flits that reach their sinks in it.
  std::span<const Delivery> receive(Cycle now);
  /// Sends a source's next flit, if it has a credit. A source may try once in a cycle.
  bool inject(int node, Flit flit, Cycle now);
  /// Ends a cycle. Returns the next one while anything that was sent from this band may be
  /// under way, or else kNever.
  Cycle forward(Cycle now);

  /// Flits that have come in over a link between two routers.
  int64_t hops() const { return hops_; }

 private:
  /// A set of one port's virtual channels.
  using LaneMask = uint16_t;
  static_assert(kMostVirtualChannels == std::numeric_limits<LaneMask>::digits);

  /// A node's source and sink are a sixth port, linked to the router's ramp, so that they have
  /// virtual channels and credits like any neighbour. A `port` below is one node's port, a `side`
  /// says which of the six it is, a `lane` is one of its virtual channels, and a `channel` is the
  /// number of a port and a lane together.
  static constexpr unsigned kRamp = static_cast<unsigned>(Port::ramp);
  static constexpr unsigned kTerminal = kPorts;
  static constexpr unsigned kSides = kPorts + 1;

  struct Link {
    int to_far_channel = 0;  ///< What to add to a channel to get the one at the other end.
    Point step;
  };

  /// The queue of an input channel.
  struct Buffer {
    uint16_t front = 0;
    uint16_t flits = 0;
    LaneMask held = 0;  ///< The output lane that its front packet owns; none before the head goes.
  };

  /// The `next_` members of both are where round-robin searches start.
  struct Input {
    uint16_t next_output = 0;
    uint16_t next_lane = 0;
  };

  struct Output {
    LaneMask unowned = 0;
    LaneMask credited = 0;
    uint16_t next_input = 0;
    uint16_t next_lane = 0;

    /// The lanes that a flit could take now, if its packet holds `held`.
    LaneMask open_to(LaneMask held) const;
  };

  /// A front flit's request for the switch.
  struct Bid {
    unsigned channel;
    unsigned output;
    uint16_t input_side;
    uint16_t output_side;
    uint16_t is_head;
    uint16_t rank;  ///< In the present contest. The lowest wins.
  };

  struct Transfer {
    unsigned channel;
    Flit flit;
  };

  /// The wires that end in this band and start in one band: this one, or a neighbour.
  struct Wires {
    explicit Wires(const FabricSpec& spec)
        : flits(spec.hop_latency), credits(spec.credit_latency) {}
    DelayLine<Transfer> flits;
    DelayLine<unsigned> credits;
  };

  unsigned channel_of(unsigned port, unsigned lane) const { return port << lane_bits_ | lane; }
  unsigned port_of(unsigned channel) const { return channel >> lane_bits_; }
  unsigned lane_of(unsigned channel) const { return channel & ((1u << lane_bits_) - 1); }
  Flit& place(unsigned channel, size_t position) { return places_[position * channels_ + channel]; }

  void push(unsigned channel, const Flit& flit);
  Flit pop(unsigned channel);
  unsigned take_lane(unsigned port, LaneMask& held, bool is_tail);

  std::span<Bid> collect_bids();
  std::span<Bid> hold_contests(std::span<Bid> bids, auto contest_of, auto rank_of);
  void cross_switch(std::span<const Bid> winners, Cycle now);
  Wires& wires_beyond_band(unsigned& channel);

  unsigned lane_bits_;
  unsigned channels_;
  unsigned buffer_flits_;
  int longest_latency_;
  std::array<Link, kSides> links_;
  PacketRouters* north_ = nullptr;
  PacketRouters* south_ = nullptr;

  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<Buffer> buffers_;
  std::vector<uint16_t> credits_;   ///< Of each output channel.
  std::vector<uint64_t> occupied_;  ///< A bit for each buffer that holds a flit.
  /// The first place of every buffer, then the second, and so on. A buffer starts over whenever it
  /// is empty, so under a light load the deep places take neither cache nor memory.
  std::unique_ptr<Flit[]> places_;
  std::vector<LaneMask> held_by_source_;

  Wires inner_;
  Wires from_north_;
  Wires from_south_;
  DelayLine<Transfer> injected_;
  DelayLine<Transfer> ejected_;

  std::unique_ptr<Bid[]> bids_;
  std::vector<uint16_t> best_rank_;  ///< At each port, during a contest.
  std::vector<Delivery> deliveries_;
  Cycle busy_until_ = 0;
  int64_t hops_ = 0;
};

}  // namespace wafersim
