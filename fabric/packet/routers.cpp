#include "fabric/packet/routers.h"

#include <algorithm>
#include <bit>

namespace wafersim {
namespace {

constexpr uint16_t kNoRank = std::numeric_limits<uint16_t>::max();

/// Round robin among fewer than this many keeps its order if it counts modulo this.
constexpr unsigned kTurns = kMostVirtualChannels;

/// How many come before a candidate in a round robin that starts at `next`.
unsigned turns_before(unsigned candidate, unsigned next) { return (candidate - next) % kTurns; }

/// The value or 0, without the branch that traffic would make unpredictable.
unsigned only_if(bool condition, unsigned value) { return value & -unsigned{condition}; }

/// Dimension order: the side by which a flit leaves the router that holds it.
unsigned route(const Flit& flit) {
  using enum Port;
  static constexpr std::array<std::array<Port, 3>, 3> kBySigns{
      {{west, west, west}, {north, ramp, south}, {east, east, east}}};
  const auto sign = [](int links) { return (links >= 0) + (links > 0); };
  return static_cast<unsigned>(kBySigns[sign(flit.east)][sign(flit.south)]);
}

}  // namespace

PacketRouters::PacketRouters(Size size, const FabricSpec& spec)
    : lane_bits_(std::bit_width(spec.virtual_channels - 1u)),
      channels_(channel_of(size.area() * kSides, 0)),
      buffer_flits_(spec.buffer_flits),
      longest_latency_(std::max(
          {spec.hop_latency, spec.injection_latency, spec.ejection_latency, spec.credit_latency})),
      inputs_(port_of(channels_)),
      buffers_(channels_),
      credits_(channels_, spec.buffer_flits),
      occupied_((channels_ + 63) / 64),
      places_(std::make_unique_for_overwrite<Flit[]>(size_t{channels_} * buffer_flits_)),
      held_by_source_(size.area()),
      inner_(spec),
      from_north_(spec),
      from_south_(spec),
      injected_(spec.injection_latency),
      ejected_(spec.ejection_latency),
      bids_(std::make_unique_for_overwrite<Bid[]>(channels_)),
      best_rank_(inputs_.size(), kNoRank) {
  const auto all_lanes = static_cast<LaneMask>((1 << spec.virtual_channels) - 1);
  outputs_.assign(inputs_.size(), {.unowned = all_lanes, .credited = all_lanes});

  // The sides come in pairs that face each other: east and west, south and north, ramp and
  // terminal.
  for (int side = 0; side < int{kSides}; ++side) {
    const Point step = step_through(static_cast<Port>(std::min<int>(side, kRamp)));
    const int ports_away = (step.y * size.width + step.x) * int{kSides} + (side ^ 1) - side;
    links_[side] = {ports_away << lane_bits_, step};
  }
}

void PacketRouters::join_south(PacketRouters& neighbour) {
  south_ = &neighbour;
  neighbour.north_ = this;
}

inline PacketRouters::LaneMask PacketRouters::Output::open_to(LaneMask held) const {
  return (held | only_if(held == 0, unowned)) & credited;
}

inline void PacketRouters::push(unsigned channel, const Flit& flit) {
  Buffer& buffer = buffers_[channel];
  const unsigned back = buffer.front + buffer.flits++;
  place(channel, back - only_if(back >= buffer_flits_, buffer_flits_)) = flit;
  occupied_[channel / 64] |= uint64_t{1} << channel % 64;
}

inline Flit PacketRouters::pop(unsigned channel) {
  Buffer& buffer = buffers_[channel];
  const Flit flit = place(channel, buffer.front);
  const bool emptied = --buffer.flits == 0;
  const unsigned next = buffer.front + 1;
  buffer.front = only_if(!emptied, only_if(next < buffer_flits_, next));
  occupied_[channel / 64] ^= uint64_t{emptied} << channel % 64;
  return flit;
}

/// Spends a credit of the lane that a packet holds, or for a head, of the next open one. The packet
/// owns the lane until its tail has gone. Returns the output channel.
inline unsigned PacketRouters::take_lane(unsigned port, LaneMask& held, bool is_tail) {
  Output& output = outputs_[port];
  const unsigned skipped = std::countr_zero(std::rotr(output.open_to(held), output.next_lane));
  const unsigned lane = (output.next_lane + skipped) % kTurns;
  const unsigned channel = channel_of(port, lane);
  output.next_lane += only_if(held == 0, skipped + 1);
  held = only_if(!is_tail, 1u << lane);
  output.unowned = (output.unowned | 1u << lane) ^ held;
  output.credited ^= only_if(--credits_[channel] == 0, 1u << lane);
  return channel;
}

std::span<const PacketRouters::Delivery> PacketRouters::receive(Cycle now) {
  const auto buffer_flit = [&](const Transfer& transfer) { push(transfer.channel, transfer.flit); };
  for (Wires* wires : {&from_north_, &inner_, &from_south_}) {
    hops_ += static_cast<int64_t>(wires->flits.drain(now, buffer_flit));
    wires->credits.drain(now, [&](unsigned channel) {
      ++credits_[channel];
      outputs_[port_of(channel)].credited |= 1u << lane_of(channel);
    });
  }
  injected_.drain(now, buffer_flit);

  deliveries_.clear();
  ejected_.drain(now, [&](const Transfer& transfer) {
    deliveries_.push_back({static_cast<int>(port_of(transfer.channel) / kSides), transfer.flit});
    inner_.credits.entrance(now).push_back(transfer.channel + links_[kTerminal].to_far_channel);
    busy_until_ = now + longest_latency_;
  });
  return deliveries_;
}

bool PacketRouters::inject(int node, Flit flit, Cycle now) {
  const unsigned port = node * kSides + kTerminal;
  LaneMask& held = held_by_source_[node];
  if (outputs_[port].open_to(held) == 0) return false;
  const unsigned channel = take_lane(port, held, flit.is_tail);
  injected_.entrance(now).push_back({channel + links_[kTerminal].to_far_channel, flit});
  busy_until_ = now + longest_latency_;
  return true;
}

/// The front flits that have somewhere to go, in the order of their channels.
std::span<PacketRouters::Bid> PacketRouters::collect_bids() {
  Bid* end = bids_.get();
  for (unsigned word = 0; word < occupied_.size(); ++word) {
    for (uint64_t bits = occupied_[word]; bits != 0; bits &= bits - 1) {
      const unsigned channel = word * 64 + std::countr_zero(bits);
      const Buffer buffer = buffers_[channel];
      const unsigned input = port_of(channel);
      const uint16_t input_side = input % kSides;
      const uint16_t output_side = route(place(channel, buffer.front));
      const unsigned output = input - input_side + output_side;
      *end = {channel, output, input_side, output_side, buffer.held == 0};
      end += outputs_[output].open_to(buffer.held) != 0;
    }
  }
  return {bids_.get(), end};
}

/// Keeps the bid of the lowest rank at each port. No two bids at a port have the same rank.
std::span<PacketRouters::Bid> PacketRouters::hold_contests(std::span<Bid> bids, auto contest_of,
                                                           auto rank_of) {
  for (Bid& bid : bids) {
    bid.rank = rank_of(bid);
    uint16_t& best = best_rank_[contest_of(bid)];
    best = std::min<unsigned>(best, bid.rank);
  }
  size_t winners = 0;
  for (const Bid& bid : bids) {
    uint16_t& best = best_rank_[contest_of(bid)];
    const bool wins = bid.rank == best;
    best |= only_if(wins, kNoRank);
    bids[winners] = bid;
    winners += wins;
  }
  return bids.first(winners);
}

/// The wires to a channel that lies north or south of this band, and its number there.
PacketRouters::Wires& PacketRouters::wires_beyond_band(unsigned& channel) {
  if (static_cast<int>(channel) < 0) {
    channel += north_->channels_;
    return north_->from_south_;
  }
  channel -= channels_;
  return south_->from_north_;
}

/// Sends each winner on, and a credit for its place back.
void PacketRouters::cross_switch(std::span<const Bid> winners, Cycle now) {
  std::vector<Transfer>& to_routers = inner_.flits.entrance(now);
  std::vector<Transfer>& to_sinks = ejected_.entrance(now);
  std::vector<unsigned>& credits = inner_.credits.entrance(now);
  for (const Bid& bid : winners) {
    Input& input = inputs_[port_of(bid.channel)];
    input.next_output = bid.output_side + 1;
    input.next_lane = lane_of(bid.channel) + 1;
    outputs_[bid.output].next_input = bid.input_side + 1;

    const Link& link = links_[bid.output_side];
    Flit flit = pop(bid.channel);
    flit.east -= link.step.x;
    flit.south -= link.step.y;
    unsigned downstream =
        take_lane(bid.output, buffers_[bid.channel].held, flit.is_tail) + link.to_far_channel;
    auto* flits = bid.output_side == kRamp ? &to_sinks : &to_routers;
    if (downstream >= channels_) flits = &wires_beyond_band(downstream).flits.entrance(now);
    flits->push_back({downstream, flit});

    unsigned upstream = bid.channel + links_[bid.input_side].to_far_channel;
    auto* returned = &credits;
    if (upstream >= channels_) returned = &wires_beyond_band(upstream).credits.entrance(now);
    returned->push_back(upstream);
  }
}

/// Separable allocation in one pass: each input picks one of its bids, then each output picks one
/// input. In both, a packet that is under way beats a head, and ties go round robin.
Cycle PacketRouters::forward(Cycle now) {
  std::span<Bid> bids = collect_bids();
  if (lane_bits_ > 0) {
    const auto input_of = [&](const Bid& bid) { return port_of(bid.channel); };
    bids = hold_contests(bids, input_of, [&](const Bid& bid) {
      const Input& input = inputs_[input_of(bid)];
      return (bid.is_head * kTurns + turns_before(bid.output_side, input.next_output)) * kTurns +
             turns_before(lane_of(bid.channel), input.next_lane);
    });
  }
  const auto output_of = [](const Bid& bid) { return bid.output; };
  bids = hold_contests(bids, output_of, [&](const Bid& bid) {
    return bid.is_head * kTurns + turns_before(bid.input_side, outputs_[bid.output].next_input);
  });
  cross_switch(bids, now);

  // Dimension order cannot deadlock, so while a flit waits, some band has something under way.
  if (!bids.empty()) busy_until_ = now + longest_latency_;
  return now < busy_until_ ? now + 1 : kNever;
}

}  // namespace wafersim
