#include "sim/stream/network.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cmath>
#include <utility>

namespace wafersim::fluid {
namespace {

Outlet& outlet_for(Tile& tile, int route) {
  const auto found = std::ranges::find(tile.outlets, route, &Outlet::route);
  return found != tile.outlets.end() ? *found : tile.outlets.emplace_back(Outlet{.route = route});
}

void set_left(Flow& flow, double left) {
  flow.left = left;
  if (flow.in != nullptr) flow.in->taken.count = flow.in_end - left * flow.wavelets_in();
  if (flow.out != nullptr) flow.out->sent.count = flow.out_end - left * flow.wavelets_out();
}

void stop_watching(const Flow& flow) {
  if (flow.in != nullptr) flow.in->arrived.safe_until = kNoLimit;
  if (flow.out == nullptr) return;
  for (Wire* wire : flow.out->wires) wire->freed.safe_until = kNoLimit;
}

bool differs(double a, double b) { return std::abs(a - b) > 1e-10 * std::max(a, b); }

double next_event_of(Tile& tile, double now) {
  double next = kNoLimit;
  for (Flow& flow : tile.flows) {
    if (flow.rate > 0) next = std::min(next, now + flow.left / flow.rate);
    if (flow.in != nullptr) next = std::min(next, flow.in->arrived.watch(flow.in->taken, now));
    if (flow.out == nullptr) continue;
    for (Wire* wire : flow.out->wires)
      next = std::min(next, wire->freed.watch(flow.out->sent, now));
  }
  // Late in a long step, a very short wait could round to none.
  return next > now ? next : std::nextafter(now, kNoLimit);
}

}  // namespace

Network::Network(const Cell& cell, const Chip& chip, const SampleMesh& mesh)
    : rates_(cell.rates(chip)),
      from_host_(solver_.add_resource()),
      to_host_(rates_.host_is_one_bus ? from_host_ : solver_.add_resource()),
      events_(mesh.tiles.size() + 1) {
  for (const SampleMesh::Tile& tile : mesh.tiles) {
    const PeSpec& pe = cell.spec_of(*tile.tiles, chip);
    tiles_.push_back({.sequencer = Sequencer(cell.code(), tile.tiles->loops, pe, tile.at),
                      .tiles = tile.tiles,
                      .host_link_share = cell.is_host_port(tile.at) ? tile.columns : 0,
                      .datapath = solver_.add_resource(),
                      .ramp_in = solver_.add_resource(),
                      .ramp_out = solver_.add_resource()});
  }
  connect(mesh);
  form_groups(mesh);
  reconsider(0);
}

void Network::connect(const SampleMesh& mesh) {
  for (const SampleMesh::Wire& wire : mesh.wires) wires_.push_back({wire});
  for (Wire& wire : wires_) {
    wire.freed.lead = wire.capacity;
    tiles_[wire.reader].inlets.push_back(&wire);
    outlet_for(tiles_[wire.writer], wire.route).wires.push_back(&wire);
  }
  for (const auto& senders : mesh.shared_links) {
    const int link = solver_.add_resource();
    for (const SampleMesh::Sender& sender : senders) {
      outlet_for(tiles_[sender.tile], sender.route).shared_links.push_back(link);
    }
  }
}

void Network::form_groups(const SampleMesh& mesh) {
  const int host = static_cast<int>(tiles_.size());
  boost::disjoint_sets_with_storage<> sharing(host + 1);
  for (int tile = 0; tile < host; ++tile) {
    if (tiles_[tile].host_link_share > 0) sharing.union_set(tile, host);
  }
  for (const auto& senders : mesh.shared_links) {
    for (const SampleMesh::Sender& sender : senders)
      sharing.union_set(sender.tile, senders[0].tile);
  }
  groups_.resize(host + 1);
  for (int tile = 0; tile < host; ++tile) {
    tiles_[tile].group = sharing.find_set(tile);
    groups_[tiles_[tile].group].tiles.push_back(&tiles_[tile]);
  }
}

void Network::schedule(int group, double when) {
  if (when < events_.time_of(group)) events_.set(group, when);
}

std::span<Tile* const> Network::run_event() {
  const auto [now, number] = events_.first();
  events_.set(number, kNoLimit);
  Group& group = groups_[number];
  advance(group, now);
  for (Tile* tile : group.tiles) start_and_end_flows(*tile, now);
  solver_.solve(group.tiles);
  for (Tile* tile : group.tiles) announce_rates(*tile, now);
  double next = kNoLimit;
  for (Tile* tile : group.tiles) next = std::min(next, next_event_of(*tile, now));
  schedule(number, next);
  return group.tiles;
}

void Network::synchronize(double now) {
  for (Group& group : groups_) advance(group, now);
}

void Network::reconsider(double now) {
  for (const Tile& tile : tiles_) schedule(tile.group, now);
}

void Network::advance(Group& group, double now) {
  const double elapsed = now - std::exchange(group.now, now);
  for (Tile* tile : group.tiles) {
    for (Flow& flow : tile->flows) set_left(flow, flow.left - flow.rate * elapsed);
    for (Wire* wire : tile->inlets) wire->arrived.catch_up(wire->taken, elapsed, now);
    for (const Outlet& outlet : tile->outlets) {
      for (Wire* wire : outlet.wires) wire->freed.catch_up(outlet.sent, elapsed, now);
    }
  }
}

void Network::start_and_end_flows(Tile& tile, double now) {
  const auto is_done = [](const Flow& flow) { return flow.left * flow.size() <= kNothing; };
  const auto is_main = [](const Flow& flow) { return flow.role != Flow::Role::background; };
  for (;;) {
    if (const auto done = std::ranges::find_if(tile.flows, is_done); done != tile.flows.end()) {
      set_left(*done, 0);
      tile.active_until = now;
      stop_watching(*done);
      const Job job = done->job;
      if (done->role == Flow::Role::main_alone && job.cost.stream_elements > 0) {
        *done = stream_flow(tile, job);
        continue;
      }
      if (done->role == Flow::Role::background) tile.sequencer.retire(job.instruction);
      tile.flows.erase(done);
      continue;
    }
    if (std::ranges::any_of(tile.flows, is_main)) return;
    const std::optional<Job> job = tile.sequencer.issue();
    if (!job) return;
    const Cost& cost = job->cost;
    tile.flows.push_back(
        {.job = *job,
         .main_cycles = cost.setup + (cost.stream_elements > 0 ? 0 : cost.arithmetic)});
  }
}

Flow Network::stream_flow(Tile& tile, const Job& job) const {
  const Instruction& instruction = tile.sequencer.instruction(job);
  Flow flow{.job = job};
  const auto use = [&](int resource, double cycles) {
    if (cycles > 0) flow.uses.push_back({resource, cycles});
  };
  if (instruction.in_background()) {
    flow.role = Flow::Role::background;
    use(tile.datapath, job.cost.arithmetic);
  } else {
    flow.role = Flow::Role::main_streamed;
    flow.main_cycles = job.cost.arithmetic + job.cost.dispatch;
  }
  if (const Operand* in = instruction.stream_in()) {
    flow.in = *std::ranges::find(tile.inlets, in->id, &Wire::route);
    flow.in_end = flow.in->taken.count + flow.wavelets_in();
    use(tile.ramp_in, flow.wavelets_in() * rates_.link_cycles);
    use(to_host_, flow.wavelets_in() * rates_.host_cycles * tile.host_link_share);
  }
  if (const Operand* out = instruction.stream_out()) {
    flow.out = &outlet_for(tile, out->id);
    flow.out_end = flow.out->sent.count + flow.wavelets_out();
    use(tile.ramp_out, flow.wavelets_out() * rates_.link_cycles);
    for (const int link : flow.out->shared_links)
      use(link, flow.wavelets_out() * rates_.link_cycles);
    use(from_host_, flow.wavelets_out() * rates_.host_cycles * tile.host_link_share);
  }
  return flow;
}

void Network::announce_rates(Tile& tile, double now) {
  for (Wire* wire : tile.inlets) {
    const auto flow = std::ranges::find(tile.flows, wire, &Flow::in);
    const double rate = flow == tile.flows.end() ? 0 : flow->rate * flow->wavelets_in();
    if (!differs(rate, wire->taken.rate)) continue;
    wire->taken.rate = rate;
    schedule(tiles_[wire->writer].group, wire->freed.tell(wire->taken, now, wire->credit_latency));
  }
  for (Outlet& outlet : tile.outlets) {
    const auto flow = std::ranges::find(tile.flows, &outlet, &Flow::out);
    const double rate = flow == tile.flows.end() ? 0 : flow->rate * flow->wavelets_out();
    if (!differs(rate, outlet.sent.rate)) continue;
    outlet.sent.rate = rate;
    for (Wire* wire : outlet.wires) {
      schedule(tiles_[wire->reader].group, wire->arrived.tell(outlet.sent, now, wire->latency));
    }
  }
}

std::vector<Wait> Network::waits() const {
  std::vector<Wait> waits;
  const auto place_of = [&](int tile) { return tiles_[tile].sequencer.tile(); };
  for (const Tile& tile : tiles_) {
    for (const Flow& flow : tile.flows) {
      Wait wait{.tile = tile.sequencer.tile(), .instruction = flow.job.instruction};
      if (flow.in != nullptr) wait.other = place_of(flow.in->writer);
      if (flow.out != nullptr) {
        for (const Wire* wire : flow.out->wires) {
          if (!wire->freed.binds(flow.out->sent)) continue;
          wait.to_send = true;
          wait.other = place_of(wire->reader);
        }
      }
      waits.push_back(wait);
    }
  }
  return waits;
}

}  // namespace wafersim::fluid
