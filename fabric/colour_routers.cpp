#include "fabric/colour_routers.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace wafersim {
namespace {

/// Where a tree passes a router.
struct Branch {
  Point tile;
  int input_port = kRampSide;
  int parent = 0;  ///< What the visit of the branch before it returned.
};

/// Calls `visit(route, colour, branch, outputs)` all along every tree, from the root outwards.
template <typename Visit>
void for_each_branch(std::span<const Route> routes, Visit visit) {
  std::vector<Branch> reached;
  for (const Route& route : routes) {
    route.sources.for_each_tile([&](Point source) {
      for (reached.push_back({source}); !reached.empty();) {
        const Branch branch = reached.back();
        reached.pop_back();
        const PortMask outputs = route.outputs_at(source, branch.tile);
        const int parent = visit(route, route.colour_from(source), branch, outputs);
        for_each_port(outputs & ~mask_of(Port::ramp), [&](int port) {
          reached.push_back(
              {branch.tile + step_through(static_cast<Port>(port)), facing(port), parent});
        });
      }
    });
  }
}

}  // namespace

ColourRouters::ColourRouters(Size size, std::span<const Route> routes, const FabricRates& rates)
    : routers(size.area()),
      links{.routers = size,
            .cycles_per_flit = rates.link_cycles,
            .flits = std::vector<int64_t>(size.area() * kLinksPerRouter),
            .stalled = std::vector<double>(size.area() * kLinksPerRouter)},
      size_(size),
      first_switches_(size.area() + 1) {
  switches.resize(count_switches(routes));
  turns_.resize(switches.size());
  std::iota(turns_.begin(), turns_.end(), 0);
  lay_trees(routes, rates);
  allocate_queues(rates.hop().capacity);
}

int ColourRouters::switch_at(Point tile, int colour) const {
  const auto end = switches.begin() + first_switch(number_of(tile) + 1);
  const auto found = std::ranges::find(switches.begin() + first_switch(number_of(tile)), end,
                                       colour, &Switch::colour);
  ensure(found != end, "a core uses a colour that its router does not have");
  return static_cast<int>(found - switches.begin());
}

int ColourRouters::count_switches(std::span<const Route> routes) {
  const Rect all{0, 0, size_.width, size_.height};
  for_each_branch(routes, [&](const Route&, int, const Branch& branch, PortMask) {
    ensure(all.contains(branch.tile), "a route leaves the mesh");
    return ++first_switches_[number_of(branch.tile) + 1];
  });
  std::partial_sum(first_switches_.begin(), first_switches_.end(), first_switches_.begin());
  return first_switches_.back();
}

void ColourRouters::lay_trees(std::span<const Route> routes, const FabricRates& rates) {
  std::vector<int> next_switches = first_switches_;
  const int hop_capacity = rates.hop().capacity;
  for_each_branch(
      routes, [&](const Route& route, int colour, const Branch& branch, PortMask outputs) {
        const int tile = number_of(branch.tile);
        const int number = next_switches[tile]++;
        ensure(std::ranges::count(&switches[first_switch(tile)], &switches[number], colour,
                                  &Switch::colour) == 0,
               "two routes have the same colour in one router");
        Switch& laid = switches[number] = {.tile = tile,
                                           .colour = static_cast<uint8_t>(colour),
                                           .input_port = static_cast<uint8_t>(branch.input_port),
                                           .outputs = outputs,
                                           .unserved = outputs};
        for_each_port(outputs, [&](int port) {
          laid.credits[port] = port == kRampSide ? rates.to_core(route).capacity : hop_capacity;
        });
        if (branch.input_port == kRampSide) {
          laid.credits[kCoreSide] = rates.from_core(route).capacity;
        } else {
          laid.neighbours[branch.input_port] = branch.parent;
          switches[branch.parent].neighbours[facing(branch.input_port)] = number;
        }
        return number;
      });
}

/// Each queue has a place for every credit that its sender starts with.
void ColourRouters::allocate_queues(int hop_capacity) {
  const auto input_capacity = [&](const Switch& laid) {
    return laid.input_port == kRampSide ? laid.credits[kCoreSide] : hop_capacity;
  };
  size_t total = 0;
  for (const Switch& laid : switches) total += input_capacity(laid) + laid.credits[kRampSide];
  rings_ = std::make_unique_for_overwrite<Wavelet[]>(total);

  Wavelet* next = rings_.get();
  const auto take = [&](size_t places) {
    return WaveletQueue({std::exchange(next, next + places), places});
  };
  for (Switch& laid : switches) {
    laid.input = take(input_capacity(laid));
    laid.to_core = take(laid.credits[kRampSide]);
  }
}

}  // namespace wafersim
