#pragma once

#include <vector>

#include "fabric/core.h"
#include "sim/cycle/cell_run.h"

namespace wafersim {

/// A cell's routers and cores, which run once.
class FabricRun {
 public:
  /// The cell and the chip must outlive it.
  FabricRun(const Cell& cell, const Chip& chip, const WorkplaceOf& workplace_of,
            Parallelism parallelism);

  /// To the end. Throws Deadlock.
  void run();
  /// For as long as the watcher wants.
  void watch(Mesh::Watcher watcher);

  Mesh& mesh() { return mesh_; }
  const std::vector<Core>& cores() const { return cores_; }
  /// Null if the tile has no code.
  const Core* core_at(Point tile) const;

 private:
  const Cell& cell_;
  Clock clock_;
  Mesh mesh_;
  std::vector<Core> cores_;
};

}  // namespace wafersim
