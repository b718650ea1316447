#include "fabric/mesh.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace wafersim {
namespace {

template <typename Visit>
void for_each_port(PortMask ports, Visit visit) {
  for (unsigned rest = ports; rest != 0; rest &= rest - 1) visit(std::countr_zero(rest));
}

constexpr int kRamp = static_cast<int>(Port::ramp);

}  // namespace

Mesh::Mesh(Size grid, std::span<const Route> routes, const FabricRates& rates, Clock& clock)
    : grid_(grid),
      routes_(routes),
      rates_(rates),
      tiles_(grid.area() + grid.width),
      wafer_(clock, "wafer", 0, router_agent(number_of({0, grid.height})),
             [this](int agent, Cycle now) { run_agent(agent, now); }),
      host_ports_(clock, "host_ports", router_agent(number_of({0, grid.height})),
                  router_agent(grid.width),
                  [this](int agent, Cycle now) { run_agent(agent, now); }) {
  for (const Route& route : routes) {
    route.sources.for_each_tile([&](Point source) { lay_tree(route, source); });
  }
}

void Mesh::lay_tree(const Route& route, Point source) {
  const int root = number_of(source);
  std::vector<std::pair<Point, QueueId>> reached{
      {source, add_queue(rates_.from_core(route), core_agent(root), router_agent(root))}};
  while (!reached.empty()) {
    const Point tile = reached.back().first;
    const int here = number_of(tile);
    const PortMask outputs = route.outputs_at(source, tile);
    Switch setting{route.colour_from(source), reached.back().second, outputs, outputs};
    reached.pop_back();
    for_each_port(outputs, [&](int port) {
      if (port == kRamp) {
        setting.targets[port] =
            add_queue(rates_.to_core(route), router_agent(here), core_agent(here));
        return;
      }
      const Point next = tile + step_through(static_cast<Port>(port));
      setting.targets[port] =
          add_queue(rates_.hop(), router_agent(here), router_agent(number_of(next)));
      reached.emplace_back(next, setting.targets[port]);
    });
    std::vector<Switch>& switches = tiles_.at(here).switches;
    ensure(std::ranges::count(switches, setting.colour, &Switch::colour) == 0,
           "two routes have the same colour in one router");
    switches.push_back(setting);
  }
}

Mesh::QueueId Mesh::add_queue(QueueSpec spec, int writer, int reader) {
  queues_.emplace_back(spec, writer, reader);
  return static_cast<QueueId>(queues_.size()) - 1;
}

const Mesh::Switch& Mesh::switch_at(int tile, int colour) const {
  const std::vector<Switch>& switches = tiles_[tile].switches;
  const auto found = std::ranges::find(switches, colour, &Switch::colour);
  ensure(found != switches.end(), "a core uses a colour that its router does not have");
  return *found;
}

void Mesh::attach(Point tile, Clocked& core) {
  tiles_[number_of(tile)].core = &core;
  wake(core_agent(number_of(tile)), 0);
}

Mesh::QueueId Mesh::output_queue(Point tile, int route) const {
  return switch_at(number_of(tile), routes_[route].colour_from(tile)).input;
}

Mesh::QueueId Mesh::input_queue(Point tile, int route) const {
  const int colour = routes_[route].colour_from(routes_[route].source_of(tile).value());
  return switch_at(number_of(tile), colour).targets[kRamp];
}

bool Mesh::can_send(QueueId queue, Cycle now) {
  const int core = queues_[queue].writer;
  return may_push(queues_[queue], now) &&
         may_cross(tiles_[tile_of(core)].up, from_host_, core, now);
}

void Mesh::send(QueueId queue, Wavelet wavelet, Cycle now) {
  WaveletQueue& output = queues_[queue];
  cross(tiles_[tile_of(output.writer)].up, now);
  wake(output.reader, output.push(wavelet, now));
}

bool Mesh::can_receive(QueueId queue, Cycle now) {
  const int core = queues_[queue].reader;
  return queues_[queue].has_ready(now) &&
         may_cross(tiles_[tile_of(core)].down, to_host_, core, now);
}

Wavelet Mesh::receive(QueueId queue, Cycle now) {
  WaveletQueue& input = queues_[queue];
  cross(tiles_[tile_of(input.reader)].down, now);
  const Wavelet wavelet = input.front();
  pop(input, now);
  return wavelet;
}

std::optional<Point> Mesh::blocker_of(QueueId queue) const {
  if (!queues_[queue].is_full()) return std::nullopt;
  const int reader = queues_[queue].reader;
  const int tile = tile_of(reader);
  if (is_core(reader)) return Point{tile % grid_.width, tile / grid_.width};
  const Switch& setting = *std::ranges::find(tiles_[tile].switches, queue, &Switch::input);
  return blocker_of(setting.targets[std::countr_zero(setting.unserved)]);
}

void Mesh::run_agent(int agent, Cycle now) {
  if (!is_core(agent)) {
    run_router(tile_of(agent), now);
  } else if (Clocked* core = tiles_[tile_of(agent)].core) {
    const Cycle next = core->tick(now);
    if (next != kNever) wake(agent, next);
  }
}

void Mesh::run_router(int tile, Cycle now) {
  std::vector<Switch>& switches = tiles_[tile].switches;
  auto next = switches.begin();
  for (size_t left = switches.size(); left > 0; --left) {
    if (forward(tile, *next, now)) {
      std::rotate(next, next + 1, switches.end());
    } else {
      ++next;
    }
  }
}

bool Mesh::forward(int tile, Switch& setting, Cycle now) {
  WaveletQueue& input = queues_[setting.input];
  bool moved = false;
  while (input.has_ready(now)) {
    for_each_port(setting.unserved, [&](int port) {
      WaveletQueue& target = queues_[setting.targets[port]];
      Throttle& link = tiles_[tile].outputs[port];
      if (!may_push(target, now) || !is_free(link, router_agent(tile), now)) return;
      link.book(now, rates_.link_cycles);
      wake(target.reader, target.push(input.front(), now));
      setting.unserved &= ~mask_of(static_cast<Port>(port));
      hops_ += port == kRamp ? 0 : 1;
    });
    if (setting.unserved != 0) break;
    setting.unserved = setting.outputs;
    pop(input, now);
    moved = true;
  }
  return moved;
}

bool Mesh::may_push(WaveletQueue& queue, Cycle now) {
  if (queue.has_room(now)) return true;
  if (queue.is_full()) {
    queue.writer_waits = true;
  } else {
    wake(queue.writer, now + 1);
  }
  return false;
}

void Mesh::pop(WaveletQueue& queue, Cycle now) {
  queue.pop(now);
  if (std::exchange(queue.writer_waits, false)) wake(queue.writer, now + 1);
}

bool Mesh::is_free(const Throttle& throttle, int agent, Cycle now) {
  if (throttle.is_free(now)) return true;
  wake(agent, throttle.free_cycle());
  return false;
}

bool Mesh::may_cross(Ramp& ramp, Throttle& host_link, int core, Cycle now) {
  if (core >= host_ports_.first_agent()) {
    // Each port books one wavelet at a time, so the ports take the link in turn.
    if (ramp.host_slot == kNever) ramp.host_slot = host_link.book(now, rates_.host_cycles);
    if (ramp.host_slot > now) {
      wake(core, ramp.host_slot);
      return false;
    }
  }
  return is_free(ramp.throttle, core, now);
}

void Mesh::cross(Ramp& ramp, Cycle now) const {
  ramp.throttle.book(now, rates_.link_cycles);
  ramp.host_slot = kNever;
}

}  // namespace wafersim
