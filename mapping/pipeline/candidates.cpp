#include "mapping/pipeline/candidates.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "mapping/moments.h"
#include "mapping/pipeline/lowering.h"
#include "mapping/pipeline/placement.h"
#include "sim/memory_use.h"

namespace wafersim {
namespace {

/// Blocks that outweigh the set-up of an instruction, and still fill the pipeline soon.
constexpr int64_t kLikelyWeights = 256;
constexpr int64_t kLikelyMicroBatch = 4;

/// The rectangle whose PEs have about this many weights, in blocks as square as can be: those have
/// the least to receive and send for their work.
PlacedStage size_stage(const Stage& stage, int64_t weights, Size most_tiles) {
  const auto fit = [](int64_t wanted, int64_t extent, int most) {
    const int64_t block = std::clamp(wanted, ceil_div(extent, most), extent);
    return ceil_div(extent, ceil_div(extent, block));
  };
  const auto side = static_cast<int64_t>(std::sqrt(static_cast<double>(weights)));
  const int64_t x_guess = fit(side, stage.x_extent, most_tiles.width);
  const int64_t y_block = fit(weights / x_guess, stage.y_extent, most_tiles.height);
  const int64_t x_block = fit(weights / y_block, stage.x_extent, most_tiles.width);
  return {.area = {.width = static_cast<int>(ceil_div(stage.x_extent, x_block)),
                   .height = static_cast<int>(ceil_div(stage.y_extent, y_block))},
          .x_block = x_block,
          .y_block = y_block};
}

class PipelineBuilder {
 public:
  PipelineBuilder(const Dataflow& dataflow, const Chip& chip, Size most_tiles)
      : dataflow_(dataflow),
        chip_(chip),
        most_tiles_(most_tiles),
        staging_(split_into_stages(dataflow)) {}

  int64_t most_weights() const {
    int64_t most = 1;
    for (const Stage& stage : staging_.stages)
      most = std::max(most, stage.x_extent * stage.y_extent);
    return most;
  }

  /// Sizes each stage by time, and then enlarges those that overflow their SRAM.
  Candidate build(int64_t weights, int64_t micro_batch) const {
    if (std::optional<DoesNotFit> hopeless = variables_overflow()) return *hopeless;
    std::vector<PlacedStage> placed;
    for (const Stage& stage : staging_.stages) {
      placed.push_back(size_stage(stage, weights, most_tiles_));
    }

    DoesNotFit failure = too_few_tiles();
    while (place(placed)) {
      Program program = lower_to_pipeline(dataflow_, staging_, placed, micro_batch, chip_.pe);
      const std::vector<int64_t> needs = bytes_of_stages(program, placed);
      const auto worst = std::ranges::max_element(needs);
      if (*worst <= chip_.pe.sram_bytes) return program;
      const int layer = staging_.stages[worst - needs.begin()].main_layer;
      failure = out_of_sram(dataflow_.layers[layer], *worst, Execution::pipeline, chip_);
      for (size_t stage = 0; stage < placed.size(); ++stage) {
        if (needs[stage] <= chip_.pe.sram_bytes) continue;
        if (!enlarge(placed[stage], staging_.stages[stage], needs[stage])) return failure;
      }
    }
    return failure;
  }

 private:
  bool place(std::vector<PlacedStage>& placed) const {
    std::vector<Size> sizes;
    for (const PlacedStage& stage : placed) sizes.push_back({stage.area.width, stage.area.height});
    const std::optional<std::vector<Rect>> areas = place_in_rows(sizes, most_tiles_);
    for (size_t stage = 0; areas && stage < placed.size(); ++stage) {
      placed[stage].area = (*areas)[stage];
    }
    return areas.has_value();
  }

  static std::vector<int64_t> bytes_of_stages(const Program& program,
                                              const std::vector<PlacedStage>& placed) {
    std::vector<int64_t> needs;
    // Every layout of a stage includes its corner.
    for (const PlacedStage& stage : placed) {
      needs.push_back(highest_address(program, *program.class_of(stage.area.last())));
    }
    return needs;
  }

  bool enlarge(PlacedStage& placed, const Stage& stage, int64_t needed_bytes) const {
    const double share = static_cast<double>(chip_.pe.sram_bytes - chip_.pe.runtime_bytes) /
                         static_cast<double>(needed_bytes - chip_.pe.runtime_bytes);
    const auto weights = static_cast<double>(placed.x_block * placed.y_block);
    for (auto fewer = static_cast<int64_t>(weights * std::min(share, 0.95));;
         fewer = fewer * 7 / 8) {
      const PlacedStage larger = size_stage(stage, std::max<int64_t>(fewer, 1), most_tiles_);
      if (larger.area.area() > placed.area.area()) {
        placed = larger;
        return true;
      }
      if (fewer <= 1) return false;
    }
  }

  /// Spares the search when the weights and the optimizer's state alone overflow all the SRAM.
  std::optional<DoesNotFit> variables_overflow() const {
    std::vector<int64_t> by_layer(dataflow_.layers.size());
    for (const Tensor& tensor : dataflow_.tensors) {
      if (tensor.lifetime == Lifetime::variable) by_layer[tensor.layer] += tensor.bytes();
    }
    const int64_t total = std::accumulate(by_layer.begin(), by_layer.end(), int64_t{0});
    const int64_t share = ceil_div(total, most_tiles_.area());
    if (share <= chip_.pe.sram_bytes) return std::nullopt;
    const std::string& layer =
        dataflow_.layers[std::ranges::max_element(by_layer) - by_layer.begin()];
    const DoesNotFit::Shortage shortage =
        out_of_sram(layer, chip_.pe.runtime_bytes + share, Execution::pipeline, chip_).shortage();
    return DoesNotFit(
        fmt::format(
            "a pipeline needs more than {} bytes of SRAM on every PE for the weights and the "
            "optimizer's state alone, most of them of layer {}, and a PE has {}",
            shortage.needed_bytes, layer, shortage.available_bytes),
        shortage);
  }

  DoesNotFit too_few_tiles() const {
    return {fmt::format("the {} stages of the pipeline each need a PE, and the grid is {} by {}",
                        staging_.stages.size(), most_tiles_.width, most_tiles_.height),
            {.layer = dataflow_.layers[staging_.stages.back().main_layer],
             .fix = "use run.execution: weight_streaming, or a larger run.grid"}};
  }

  const Dataflow& dataflow_;
  const Chip& chip_;
  Size most_tiles_;
  Staging staging_;
};

}  // namespace

Candidates pipeline_candidates(const Dataflow& dataflow, const Chip& chip, Size most_tiles) {
  const PipelineBuilder builder(dataflow, chip, most_tiles);
  const int64_t batch = batch_size_of(dataflow);
  const std::vector<int64_t> weights = doubling(1, builder.most_weights());
  const std::vector<int64_t> samples = doubling(1, batch);

  Candidates candidates{
      .size = {static_cast<int>(weights.size()), static_cast<int>(samples.size())},
      .build = [=](Candidates::Cell cell) {
        const int64_t turns = ceil_div(batch, samples[cell[1]]);
        return builder.build(weights[cell[0]], ceil_div(batch, turns));
      }};
  // Larger blocks make room on the grid, and smaller micro-batches in the SRAM.
  for (const int micro_batch : {place_of(kLikelyMicroBatch, samples), 0}) {
    for (int block = place_of(kLikelyWeights, weights); block < candidates.size[0]; ++block) {
      candidates.starts.push_back({block, micro_batch});
    }
  }
  return candidates;
}

}  // namespace wafersim
