#pragma once

#include <ostream>
#include <string_view>
#include <vector>

#include "base/geometry.h"
#include "fabric/route.h"
#include "pe/code.h"
#include "sim/dataflow.h"

namespace wafersim {

enum class Execution : uint8_t { pipeline, weight_streaming };
std::string_view name_of(Execution execution);

/// Tiles that run the same code on blocks of the same size.
struct TileClass {
  Rect area;
  std::vector<Loop> loops;
  int64_t code_bytes = 0;  ///< At the start of SRAM, before any buffer.
};

/// The primitives that the weight store runs off the wafer, around the tiles' part of a step.
struct StoreWork {
  std::vector<int> before;
  std::vector<int> after;
};

/// One step of a workload, compiled: where every tensor lives, every route, each tile's code and
/// the order of every sum.
struct Program {
  Dataflow dataflow;
  Execution execution = Execution::pipeline;
  /// The PEs' bounding box, which lies against the wafer's south edge. The host's ports are the row
  /// of tiles beyond that edge.
  Size grid;
  int64_t micro_batch = 0;  ///< Samples that go through the layers together.
  Code code;
  std::vector<TileClass> classes;
  std::vector<Route> routes;
  StoreWork store;

  bool is_host_port(Point tile) const { return tile.y == grid.height; }
  bool is_host_port(const TileClass& tiles) const { return is_host_port(tiles.area.first()); }
  /// Null if the tile has no code.
  const TileClass* class_of(Point tile) const;
  int64_t pes_used() const;
  /// The tiles that work for a layer; empty if there are none.
  Rect area_of_layer(int layer) const;
};

/// Prints layouts, tile code and routes.
void dump(const Program& program, std::ostream& out);

}  // namespace wafersim
