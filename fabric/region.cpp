#include "fabric/region.h"

#include <algorithm>
#include <utility>

#include "fabric/turns.h"

namespace wafersim {
namespace {

constexpr int kCreditLatency = 1;

constexpr PortMask bit(int side) { return static_cast<PortMask>(1 << side); }

/// If there is none, the next one to come wakes whoever asked.
bool has_credit(Switch& colour, int side) {
  if (colour.credits[side] > 0) return true;
  colour.starved |= bit(side);
  return false;
}

}  // namespace

Region::Region(Rect tiles, ColourRouters& routers, const FabricRates& rates)
    : routers_(routers),
      switches_(routers.switches),
      rates_(rates),
      first_tile_(routers.number_of(tiles.first())),
      first_host_port_(static_cast<int>(routers.routers.size()) - tiles.width),
      first_queue_(routers.first_switch(first_tile_)),
      end_queue_(routers.first_switch(routers.number_of(tiles.last()) + 1)),
      longest_latency_(std::max(rates.hop().latency, rates.latency_from_core())),
      sockets_(tiles.area()),
      due_routers_(static_cast<int>(tiles.area())),
      due_cores_(static_cast<int>(tiles.area())),
      wires_(rates.hop().latency, kCreditLatency),
      up_ramps_(rates.latency_from_core()),
      down_ramps_(rates.latency_to_core()) {}

void Region::attach(int tile, Clocked& core) {
  socket_at(tile).core = &core;
  wake_core(tile, 0);
}

// The steps of a hop are so small that calling them would cost as much.
[[gnu::flatten]] Cycle Region::tick(Cycle now) {
  now_ = now;
  load_ = 0;
  take_arrivals();
  due_routers_.run(now, [&](int agent) { run_router(first_tile_ + agent); });
  due_cores_.run(now, [&](int agent) { run_core(first_tile_ + agent); });
  return now < busy_until_ ? now + 1 : std::min(due_routers_.next(), due_cores_.next());
}

void Region::take_arrivals() {
  const auto enter_routers = [&](std::span<const Transfer> arrivals) {
    for (const auto [queue, wavelet] : arrivals) {
      switches_[queue].input.push(wavelet);
      wake_router(switches_[queue].tile, now_);
    }
    return std::ssize(arrivals);
  };
  for (Wires<Transfer>* wires : wires_.incoming()) {
    hops_ += enter_routers(wires->flits.arrivals(now_));
    for (const unsigned sender : wires->credits.arrivals(now_)) take_credit(sender);
  }
  enter_routers(up_ramps_.arrivals(now_));
  for (const auto [queue, wavelet] : down_ramps_.arrivals(now_)) {
    switches_[queue].to_core.push(wavelet);
    wake_core(switches_[queue].tile, now_);
  }
}

void Region::note_flits(Cycle now, Snapshot& snapshot) {
  const auto note = [&](DelayLine<Transfer>& line, bool leads_to_core) {
    for (const auto [queue, wavelet] : line.entrance(now).items()) {
      const Switch& colour = switches_[queue];
      snapshot.note_flit(routers_.place_of(colour.tile),
                         leads_to_core ? kCoreSide : colour.input_port, colour.colour, wavelet);
    }
  };
  for (Wires<Transfer>* wires : wires_.incoming()) note(wires->flits, false);
  note(up_ramps_, false);
  note(down_ramps_, true);
}

void Region::take_credit(unsigned sender) {
  Switch& colour = switches_[sender / kSides];
  const int side = static_cast<int>(sender % kSides);
  ++colour.credits[side];
  if ((colour.starved & bit(side)) == 0) return;
  colour.starved ^= bit(side);
  if (side == kCoreSide) {
    wake_core(colour.tile, now_);
  } else {
    wake_router(colour.tile, now_);
  }
}

void Region::run_router(int tile) {
  ++load_;
  if (routers_.routers[tile].held != 0) count_stalls(tile);
  serve_in_turn(routers_.turns_at(tile), [&](int queue) { return forward(queue); });
}

/// A credit wakes the router, so what was held up when it last ran has been so ever since.
void Region::count_stalls(int tile) {
  Router& router = routers_.routers[tile];
  for_each_port(std::exchange(router.held, 0) & ~bit(kRampSide), [&](int port) {
    const double since =
        std::max(static_cast<double>(router.held_since), router.outputs[port].free_at());
    routers_.links.stalled[tile * kLinksPerRouter + port] +=
        std::max(static_cast<double>(now_) - since, 0.0);
  });
}

bool Region::forward(int queue) {
  Switch& colour = switches_[queue];
  bool moved = false;
  while (!colour.input.empty()) {
    for_each_port(colour.unserved, [&](int port) {
      if (copy_front(queue, port)) colour.unserved ^= bit(port);
    });
    if (colour.unserved != 0) break;
    colour.unserved = colour.outputs;
    colour.input.pop();
    if (colour.input_port == kRampSide) {
      return_credit(wires_.inner(), queue, kCoreSide);
    } else {
      const int upstream = colour.neighbours[colour.input_port];
      return_credit(wires_to(upstream), upstream, facing(colour.input_port));
    }
    moved = true;
  }
  return moved;
}

bool Region::copy_front(int queue, int port) {
  Switch& colour = switches_[queue];
  Router& router = routers_.routers[colour.tile];
  if (!has_credit(colour, port)) {
    router.held |= bit(port);
    router.held_since = now_;
    return false;
  }
  Throttle& link = router.outputs[port];
  if (!link.is_free(now_)) {
    wake_router(colour.tile, link.free_cycle());
    return false;
  }

  link.book(now_, rates_.link_cycles);
  --colour.credits[port];
  if (port == kRampSide) {
    down_ramps_.entrance(now_).send(queue, colour.input.front());
  } else {
    const int downstream = colour.neighbours[port];
    wires_to(downstream).flits.entrance(now_).send(downstream, colour.input.front());
    ++routers_.links.flits[colour.tile * kLinksPerRouter + port];
  }
  note_sending();
  return true;
}

void Region::return_credit(Wires<Transfer>& wires, int queue, int side) {
  wires.credits.entrance(now_).send(static_cast<unsigned>(queue) * kSides + side);
  note_sending();
}

Wires<Region::Transfer>& Region::wires_to(int queue) {
  if (queue < first_queue_) return wires_.to_north();
  return queue < end_queue_ ? wires_.inner() : wires_.to_south();
}

void Region::run_core(int tile) {
  Clocked* core = socket_at(tile).core;
  if (core == nullptr) return;
  ++load_;
  const Cycle next = core->tick(now_);
  if (next != kNever) wake_core(tile, next);
}

bool Region::can_send(int queue) {
  Switch& colour = switches_[queue];
  return has_credit(colour, kCoreSide) &&
         may_cross(socket_at(colour.tile).up, from_host_, colour.tile);
}

void Region::send(int queue, Wavelet wavelet) {
  Switch& colour = switches_[queue];
  cross(socket_at(colour.tile).up);
  --colour.credits[kCoreSide];
  up_ramps_.entrance(now_).send(queue, wavelet);
  note_sending();
}

bool Region::can_receive(int queue) {
  const int tile = switches_[queue].tile;
  Throttle& link = rates_.host_is_one_bus ? from_host_ : to_host_;
  return has_arrived(queue) && may_cross(socket_at(tile).down, link, tile);
}

Wavelet Region::receive(int queue) {
  Switch& colour = switches_[queue];
  cross(socket_at(colour.tile).down);
  const Wavelet wavelet = colour.to_core.front();
  colour.to_core.pop();
  return_credit(wires_.inner(), queue, kRampSide);
  return wavelet;
}

bool Region::may_cross(Ramp& ramp, Throttle& host_link, int tile) {
  if (tile >= first_host_port_) {
    // Each port books one wavelet at a time, so the ports take the link in turn. It has crossed
    // when its turn ends.
    if (ramp.host_slot == kNever) {
      host_link.book(now_, rates_.host_cycles);
      ramp.host_slot = host_link.free_cycle();
    }
    if (ramp.host_slot > now_) {
      wake_core(tile, ramp.host_slot);
      return false;
    }
  }
  if (ramp.throttle.is_free(now_)) return true;
  wake_core(tile, ramp.throttle.free_cycle());
  return false;
}

void Region::cross(Ramp& ramp) const {
  ramp.throttle.book(now_, rates_.link_cycles);
  ramp.host_slot = kNever;
}

}  // namespace wafersim
