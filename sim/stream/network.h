#pragma once

#include <span>
#include <vector>

#include "fabric/wait.h"
#include "sim/stream/event_queue.h"
#include "sim/stream/fluid_state.h"
#include "sim/stream/rate_solver.h"

namespace wafersim::fluid {

/// Runs the sampled tiles from event to event. An event is the end of a flow, a wire running dry or
/// full, or a change of rate that reaches the far end of a wire.
class Network {
 public:
  Network(const Cell& cell, const Chip& chip, const SampleMesh& mesh);

  /// kNoLimit if nothing more will happen.
  double next_event() const { return events_.first().time; }
  /// Runs the next event, and returns the tiles that it concerned.
  std::span<Tile* const> run_event();

  /// Brings every tile and wire to a moment before the next event, so that they can be read.
  void synchronize(double now);
  /// Looks at every tile afresh, after they have been changed from outside.
  void reconsider(double now);

  std::vector<Tile>& tiles() { return tiles_; }
  std::vector<Wire>& wires() { return wires_; }
  std::vector<Wait> waits() const;

 private:
  /// Tiles whose rates are found together, because they share a link or the host's.
  struct Group {
    std::vector<Tile*> tiles;
    double now = 0;
  };

  void connect(const SampleMesh& mesh);
  void form_groups(const SampleMesh& mesh);
  void schedule(int group, double when);

  void advance(Group& group, double now);
  void start_and_end_flows(Tile& tile, double now);
  Flow stream_flow(Tile& tile, const Job& job) const;
  void announce_rates(Tile& tile, double now);

  FabricRates rates_;
  RateSolver solver_;
  int from_host_;
  int to_host_;
  std::vector<Tile> tiles_;
  std::vector<Wire> wires_;
  std::vector<Group> groups_;
  EventQueue events_;
};

}  // namespace wafersim::fluid
