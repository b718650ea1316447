#pragma once

#include <deque>
#include <vector>

#include "pe/core/sequencer.h"
#include "sim/stream/meter.h"
#include "sim/stream/sample_mesh.h"

/// The stream engine's picture of a step. Wavelets are a fluid, and between two events every
/// quantity here changes at a constant rate. Times are in cycles and amounts in wavelets.
namespace wafersim::fluid {

struct Wire : SampleMesh::Wire {
  Meter taken;
  Allowance arrived;  ///< The reader may take what it has seen the writer send.
  Allowance freed;    ///< The writer may be a wire's capacity ahead of what it has seen taken.
};

/// A tile's end of a route that it sends on.
struct Outlet {
  int route = 0;
  Meter sent;
  std::vector<Wire*> wires;
  std::vector<int> shared_links;  ///< Resources.
};

/// The cycles that a whole flow takes of something that flows share.
struct Use {
  int resource = 0;
  double cycles = 0;
};

/// A job in progress, or the part of it that only occupies the main thread.
struct Flow {
  enum class Role : uint8_t { main_alone, main_streamed, background };

  Job job;
  Role role = Role::main_alone;
  double main_cycles = 0;  ///< What it takes of the datapath after the background threads.
  double left = 1;
  double rate = 0;  ///< Of `left`.
  Wire* in = nullptr;
  Outlet* out = nullptr;
  double in_end = 0;  ///< The meters' counts when it is done.
  double out_end = 0;
  std::vector<Use> uses;

  double wavelets_in() const {
    return in == nullptr ? 0 : static_cast<double>(job.cost.wavelets_in);
  }
  double wavelets_out() const {
    return out == nullptr ? 0 : static_cast<double>(job.cost.wavelets_out);
  }
  /// In wavelets if it has a stream, else in cycles.
  double size() const {
    return role == Role::main_alone ? main_cycles : std::max(wavelets_in(), wavelets_out());
  }
};

struct Tile {
  Sequencer sequencer;
  const TileClass* tiles = nullptr;
  double host_link_share = 0;  ///< The ports that it stands for; 0 for a PE.
  int datapath = 0;            ///< Resources.
  int ramp_in = 0;
  int ramp_out = 0;
  int group = 0;
  std::vector<Wire*> inlets;
  std::deque<Outlet> outlets;
  std::vector<Flow> flows;
  double active_until = 0;

  bool finished() const { return sequencer.finished() && flows.empty(); }
  /// Whether one instruction keeps a flow up all through a loop, as the host does its weights.
  bool outlasts_rounds(const Flow& flow) const { return !sequencer.repeats(flow.job.instruction); }
};

}  // namespace wafersim::fluid
