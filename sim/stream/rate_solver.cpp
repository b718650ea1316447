#include "sim/stream/rate_solver.h"

#include <algorithm>

namespace wafersim::fluid {
namespace {

/// The fastest that a flow could go with every resource to itself.
double unshared_rate(const Flow& flow) {
  double rate = flow.main_cycles > 0 ? 1 / flow.main_cycles : kNoLimit;
  if (flow.in != nullptr && flow.in->arrived.binds(flow.in->taken)) {
    rate = std::min(rate, flow.in->arrived.seen.rate / flow.wavelets_in());
  }
  if (flow.out != nullptr) {
    for (const Wire* wire : flow.out->wires) {
      if (!wire->freed.binds(flow.out->sent)) continue;
      rate = std::min(rate, wire->freed.seen.rate / flow.wavelets_out());
    }
  }
  return rate;
}

}  // namespace

int RateSolver::add_resource() {
  resources_.emplace_back();
  return static_cast<int>(resources_.size()) - 1;
}

void RateSolver::solve(std::span<Tile* const> tiles) {
  for (Tile* tile : tiles) {
    resources_[tile->datapath].spare = 1;
    for (Flow& flow : tile->flows) {
      flow.rate = unshared_rate(flow);
      if (flow.uses.empty() || flow.rate == 0) continue;
      for (const Use& use : flow.uses) resources_[use.resource].spare = 1;
      growing_.push_back({&flow, flow.rate * flow.size()});
    }
  }
  while (!growing_.empty()) fix_the_slowest();

  for (Tile* tile : tiles) {
    for (Flow& flow : tile->flows) {
      if (flow.main_cycles == 0) continue;
      const double spare = resources_[tile->datapath].spare;
      flow.rate = spare > kNothing ? std::min(flow.rate, spare / flow.main_cycles) : 0;
    }
  }
}

void RateSolver::fix_the_slowest() {
  for (const Growing& growing : growing_) {
    for (const Use& use : growing.flow->uses) resources_[use.resource].demand = 0;
  }
  for (const Growing& growing : growing_) {
    for (const Use& use : growing.flow->uses) {
      resources_[use.resource].demand += use.cycles / growing.flow->size();
    }
  }

  double slowest = kNoLimit;
  for (const Growing& growing : growing_) {
    double wavelets = growing.most_wavelets;
    for (const Use& use : growing.flow->uses) {
      const Resource& resource = resources_[use.resource];
      wavelets = std::min(wavelets, std::max(resource.spare, 0.0) / resource.demand);
    }
    growing.flow->rate = wavelets / growing.flow->size();
    slowest = std::min(slowest, growing.flow->rate * growing.flow->size());
  }

  std::erase_if(growing_, [&](const Growing& growing) {
    const Flow& flow = *growing.flow;
    if (flow.rate * flow.size() > slowest * (1 + 1e-12)) return false;
    for (const Use& use : flow.uses) resources_[use.resource].spare -= use.cycles * flow.rate;
    return true;
  });
}

}  // namespace wafersim::fluid
