#include "fabric/packet/routers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "fabric/packet/allocation.h"
#include "fabric/wires.h"

namespace wafersim {
namespace {

// A node's source and sink are its core, with lanes and credits like any neighbour. Below, a `port`
// is the number of one node's side, and a `channel` is the number of one of its lanes.

/// What to add to a port on each side to get the one at the other end of its link.
std::array<int, kSides> far_ends(int width) {
  std::array<int, kSides> offsets{};
  for (int side = 0; side < kSides; ++side) {
    const Point step = step_through(static_cast<Port>(std::min(side, kRampSide)));
    offsets[side] = (step.y * width + step.x) * kSides + facing(side) - side;
  }
  return offsets;
}

/// The queue of an input channel. Below saturation it seldom holds more than its front flit, so the
/// others lie elsewhere, in a ring that stays out of the cache.
struct Buffer {
  Flit front;
  uint16_t flits = 0;
  uint16_t second = 0;  ///< Where the flit behind the front lies in the ring.
  LaneMask held = 0;    ///< The output lane that its front packet owns.
};

/// A front flit's request for the switch.
struct Bid {
  unsigned channel;
  unsigned output;  ///< A port.
  unsigned input_side;
  unsigned rank;  ///< In the contest that it entered last.
};

struct Transfer {
  unsigned channel;
  Flit flit;
};

/// There is no router object. A cycle is a few passes over flat arrays, each of which does one
/// stage for every flit that waits in the band. Ports have room for `kLanes` virtual channels.
template <unsigned kLanes>
class FlatRouters final : public PacketRouters {
 public:
  FlatRouters(Size size, const FabricSpec& spec)
      : channels_(size.area() * kSides * kLanes),
        ring_mask_(std::bit_ceil<size_t>(spec.buffer_flits) - 1),
        longest_latency_(std::max({spec.hop_latency, spec.injection_latency, spec.ejection_latency,
                                   spec.credit_latency})),
        far_ends_(far_ends(size.width)),
        inputs_(kLanes > 1 ? channels_ / kLanes : 0),
        outputs_(channels_ / kLanes, Output{OutputLanes<kLanes>(spec)}),
        buffers_(channels_),
        rings_(std::make_unique_for_overwrite<Flit[]>(channels_ * (ring_mask_ + 1))),
        occupied_((channels_ + 63) / 64),
        held_by_source_(size.area()),
        stalls_(outputs_.size()),
        wires_(spec.hop_latency, spec.credit_latency),
        injected_(spec.injection_latency),
        ejected_(spec.ejection_latency),
        bids_(std::make_unique_for_overwrite<Bid[]>(channels_)) {}

  void join_south(PacketRouters& neighbour) override {
    auto& south = dynamic_cast<FlatRouters&>(neighbour);
    wires_.join_south(south.wires_);
    south.northern_channels_ = channels_;
  }

  std::span<const Delivery> receive(Cycle now) override {
    for (Wires<Transfer>* wires : wires_.incoming()) {
      push(wires->flits.arrivals(now));
      for (const unsigned channel : wires->credits.arrivals(now)) {
        outputs_[channel / kLanes].lanes.return_credit(channel % kLanes);
      }
    }
    push(injected_.arrivals(now));

    deliveries_.clear();
    for (const auto& [channel, flit] : ejected_.arrivals(now)) {
      deliveries_.push_back({static_cast<int>(channel / kLanes / kSides), flit});
      wires_.inner().credits.entrance(now).send(far_end(channel, kCoreSide));
      note_sending(now);
    }
    return deliveries_;
  }

  bool inject(int node, Flit flit, Cycle now) override {
    const unsigned port = node * kSides + kCoreSide;
    OutputLanes<kLanes>& lanes = outputs_[port].lanes;
    LaneMask& held = held_by_source_[node];
    if (!lanes.can_send(held)) return false;
    const unsigned channel = port * kLanes + lanes.send(held, flit.is_tail);
    injected_.entrance(now).send(far_end(channel, kCoreSide), flit);
    note_sending(now);
    return true;
  }

  /// Separable allocation in one pass: each input picks one of its bids, then each output picks one
  /// input. In both, a packet that is under way beats a head, and ties go round robin.
  Cycle forward(Cycle now) override {
    std::span<Bid> bids = collect_bids();
    if constexpr (kLanes > 1) bids = pick_at_inputs(bids);
    count_stalls(now);
    cross_switches(bids, now);
    load_ = static_cast<int>(bids.size());
    // Dimension order cannot deadlock, so while a flit waits, some band has something under way.
    if (!bids.empty()) note_sending(now);
    return now < busy_until_ ? now + 1 : kNever;
  }

  int load() const override { return load_; }

  void append_counters(LinkCounters& links) const override {
    for (size_t port = 0; port < outputs_.size(); ++port) {
      if (port % kSides >= kLinksPerRouter) continue;
      links.flits.push_back(outputs_[port].flits);
      links.stalled.push_back(stalls_[port].cycles);
    }
  }

  void note(const Rect& nodes, Cycle now, Snapshot& snapshot) override {
    const auto note_flits = [&](DelayLine<Transfer>& line) {
      for (const auto& [channel, flit] : line.entrance(now).items()) {
        const int port = static_cast<int>(channel / kLanes);
        const Point node{port / kSides % nodes.width, nodes.y + port / kSides / nodes.width};
        snapshot.note_flit(node, port % kSides, static_cast<int>(channel % kLanes),
                           unsigned{flit.is_tail} << Flit::kPayloadBits | flit.payload);
      }
    };
    for (Wires<Transfer>* wires : wires_.incoming()) note_flits(wires->flits);
    note_flits(injected_);
    note_flits(ejected_);
    nodes.intersection(snapshot.area()).for_each_tile([&](Point node) {
      const Buffer* buffer =
          &buffers_[((node.y - nodes.y) * nodes.width + node.x) * kSides * kLanes];
      for (unsigned i = 0; i < kPorts * kLanes; ++i)
        snapshot.note_queue(node, static_cast<int>(i / kLanes), buffer[i].flits);
    });
  }

 private:
  static constexpr unsigned kTurns = RoundRobin::kTurns;

  /// Needed only where an input has several lanes.
  struct Input {
    RoundRobin outputs;
    Contest contest;
    RoundRobin lanes;
  };

  struct Output {
    OutputLanes<kLanes> lanes;
    RoundRobin inputs;
    Contest contest;
    uint32_t flits = 0;
  };

  struct Stalls {
    uint32_t cycles = 0;
    Cycle latest = -1;
  };

  static unsigned output_side(const Bid& bid) {
    return bid.output - bid.channel / kLanes + bid.input_side;
  }
  unsigned far_end(unsigned channel, unsigned side) const {
    return channel + far_ends_[side] * kLanes;
  }
  Flit& in_ring(unsigned channel, unsigned position) {
    return rings_[channel * (ring_mask_ + 1) + (position & ring_mask_)];
  }
  void note_sending(Cycle now) { busy_until_ = now + longest_latency_; }

  void push(std::span<const Transfer> arrivals) {
    for (const auto& [channel, flit] : arrivals) {
      Buffer& buffer = buffers_[channel];
      if (buffer.flits == 0) [[likely]] {
        buffer.front = flit;
        occupied_[channel / 64] |= uint64_t{1} << channel % 64;
      } else {
        in_ring(channel, buffer.second + buffer.flits - 1) = flit;
      }
      ++buffer.flits;
    }
  }

  Flit pop(unsigned channel) {
    Buffer& buffer = buffers_[channel];
    const Flit flit = buffer.front;
    if (--buffer.flits == 0) [[likely]] {
      occupied_[channel / 64] ^= uint64_t{1} << channel % 64;
    } else {
      buffer.front = in_ring(channel, buffer.second++);
    }
    return flit;
  }

  /// Enters every front flit that has somewhere to go in its first contest.
  std::span<Bid> collect_bids() {
    Bid* end = bids_.get();
    for (unsigned word = 0; word < occupied_.size(); ++word) {
      for (uint64_t bits = occupied_[word]; bits != 0; bits &= bits - 1) {
        const unsigned channel = word * 64 + std::countr_zero(bits);
        const Buffer& buffer = buffers_[channel];
        const unsigned input = channel / kLanes;
        const unsigned input_side = input % kSides;
        const auto wanted = static_cast<unsigned>(buffer.front.way.output());
        Bid bid{channel, input - input_side + wanted, input_side};
        if (!outputs_[bid.output].lanes.can_send(buffer.held)) {
          held_up_.push_back(bid.output);
          continue;
        }
        if constexpr (kLanes > 1) {
          enter_at_input(bid, buffer.held == 0);
        } else {
          // A packet that is under way owns the only lane, so it meets no head.
          enter_at_output(bid, /*is_head=*/false);
        }
        *end++ = bid;
      }
    }
    return {bids_.get(), end};
  }

  void enter_at_input(Bid& bid, bool is_head) {
    Input& input = inputs_[bid.channel / kLanes];
    bid.rank = (is_head * kTurns + input.outputs.turns_before(output_side(bid))) * kTurns +
               input.lanes.turns_before(bid.channel % kLanes);
    input.contest.enter(bid.rank);
  }

  void enter_at_output(Bid& bid, bool is_head) {
    Output& output = outputs_[bid.output];
    bid.rank = is_head * kTurns + output.inputs.turns_before(bid.input_side);
    output.contest.enter(bid.rank);
  }

  /// Keeps the bids that won their inputs, and enters them at their outputs.
  std::span<Bid> pick_at_inputs(std::span<Bid> bids) {
    size_t winners = 0;
    for (Bid bid : bids) {
      if (!inputs_[bid.channel / kLanes].contest.is_won_by(bid.rank)) continue;
      enter_at_output(bid, buffers_[bid.channel].held == 0);
      bids[winners++] = bid;
    }
    return bids.first(winners);
  }

  /// An output stalls if a flit is held up at it, and no other is about to take it.
  void count_stalls(Cycle now) {
    for (const unsigned port : held_up_) {
      Stalls& stalls = stalls_[port];
      if (outputs_[port].contest.is_empty())
        stalls.cycles += std::exchange(stalls.latest, now) != now;
    }
    held_up_.clear();
  }

  /// Sends on each flit that won its output, and a credit for its place back.
  void cross_switches(std::span<const Bid> bids, Cycle now) {
    auto& to_routers = wires_.inner().flits.entrance(now);
    auto& to_sinks = ejected_.entrance(now);
    auto& credits = wires_.inner().credits.entrance(now);
    for (const Bid bid : bids) {
      Output& output = outputs_[bid.output];
      if (!output.contest.is_won_by(bid.rank)) continue;
      const unsigned side = output_side(bid);
      output.inputs.pass(bid.input_side);
      ++output.flits;
      if constexpr (kLanes > 1) {
        Input& input = inputs_[bid.channel / kLanes];
        input.outputs.pass(side);
        input.lanes.pass(bid.channel % kLanes);
      }

      Flit flit = pop(bid.channel);
      flit.way.cross_link();
      const unsigned lane = output.lanes.send(buffers_[bid.channel].held, flit.is_tail);
      const unsigned downstream = far_end(bid.output * kLanes + lane, side);
      if (downstream < channels_) [[likely]] {
        (side == kRampSide ? to_sinks : to_routers).send(downstream, flit);
      } else {
        const auto [wires, channel] = beyond_band(downstream);
        wires.flits.entrance(now).send(channel, flit);
      }

      const unsigned upstream = far_end(bid.channel, bid.input_side);
      if (upstream < channels_) [[likely]] {
        credits.send(upstream);
      } else {
        const auto [wires, channel] = beyond_band(upstream);
        wires.credits.entrance(now).send(channel);
      }
    }
  }

  /// The wires to a channel that lies north or south of this band, and its number there.
  std::pair<Wires<Transfer>&, unsigned> beyond_band(unsigned channel) {
    if (static_cast<int>(channel) < 0) return {wires_.to_north(), channel + northern_channels_};
    return {wires_.to_south(), channel - channels_};
  }

  size_t channels_;
  size_t ring_mask_;
  int longest_latency_;
  std::array<int, kSides> far_ends_;
  size_t northern_channels_ = 0;

  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<Buffer> buffers_;
  std::unique_ptr<Flit[]> rings_;   ///< Uninitialized, so that unused ones take no memory.
  std::vector<uint64_t> occupied_;  ///< A bit for each buffer that holds a flit.
  std::vector<LaneMask> held_by_source_;
  std::vector<Stalls> stalls_;  ///< Of each output.

  BandWires<Transfer> wires_;
  DelayLine<Transfer> injected_;
  DelayLine<Transfer> ejected_;

  std::unique_ptr<Bid[]> bids_;
  std::vector<unsigned> held_up_;  ///< The outputs of the flits that could not bid.
  std::vector<Delivery> deliveries_;
  Cycle busy_until_ = 0;
  int load_ = 0;
};

template <unsigned kLanes>
std::unique_ptr<PacketRouters> make_with_at_least(Size size, const FabricSpec& spec) {
  if constexpr (kLanes < kMostVirtualChannels) {
    if (spec.virtual_channels > int{kLanes}) return make_with_at_least<2 * kLanes>(size, spec);
  }
  return std::make_unique<FlatRouters<kLanes>>(size, spec);
}

}  // namespace

std::unique_ptr<PacketRouters> PacketRouters::make(Size size, const FabricSpec& spec) {
  return make_with_at_least<1>(size, spec);
}

}  // namespace wafersim
