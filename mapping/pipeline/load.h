#pragma once

#include <map>
#include <vector>

#include "mapping/pipeline/placement.h"
#include "mapping/pipeline/stages.h"

namespace wafersim {

/// A pipeline before it is lowered.
struct PipelinePlan {
  std::vector<Stage> stages;
  Floor floor;
  Sharing sharing;

  Grain grain_of(int width) const { return {{0, 0, width, floor.band_height}, sharing.samples}; }
};

/// What a stage takes on a rectangle, by simple bounds.
struct Load {
  std::map<int, double> cycles;  ///< By sweep; for one micro-batch in those over the samples.
  int64_t bytes = 0;

  double cycles_over_samples() const;
};

/// Of the stage with this number, if it were so wide.
Load load_of(const PipelinePlan& plan, int number, int width, Probe& probe, const Chip& chip);
/// Of all stages, as they lie on the floor.
std::vector<Load> loads_of(const PipelinePlan& plan, Probe& probe, const Chip& chip);

/// Of a tensor's block on each PE.
int64_t bytes_at_home(TensorId id, const Grain& grain, const Groundwork& groundwork);
/// How many times that it takes if it outlives the sweep in which it is first used.
int64_t copies_over_sweeps(const Tensor& tensor, int first_sweep, const Sharing& sharing);

/// Of the stage that needs the most.
int64_t most_bytes(const std::vector<Load>& loads);

}  // namespace wafersim
