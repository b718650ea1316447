#include "mapping/streaming/candidates.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "mapping/moments.h"
#include "mapping/streaming/lowering.h"
#include "sim/memory_use.h"

namespace wafersim {
namespace {

/// Blocks that fill the lanes and outweigh the set-up of an instruction.
constexpr int64_t kLikelyFeatures = 8;
constexpr int64_t kLikelySamples = 8;

/// The least features for each column that lead to different layouts.
std::vector<int64_t> feature_blocks(const Dataflow& dataflow, Size most_tiles) {
  int64_t narrowest = std::numeric_limits<int64_t>::max();
  int64_t widest = 1;
  for (const Tensor& tensor : dataflow.tensors) {
    if (!tensor.batched || tensor.shape.size() == 1) continue;
    narrowest = std::min(narrowest, tensor.shape.back());
    widest = std::max(widest, tensor.shape.back());
  }
  return doubling(ceil_div(std::min(narrowest, widest), most_tiles.width), widest);
}

/// Past the fewest that will do, they are powers of two, which fill the lanes.
std::vector<int64_t> sample_blocks(int64_t batch, Size most_tiles) {
  const int64_t fewest = ceil_div(batch, most_tiles.height);
  std::vector<int64_t> blocks = doubling(1, batch);
  std::erase_if(blocks, [&](int64_t block) { return block <= fewest; });
  blocks.insert(blocks.begin(), fewest);
  return blocks;
}

Candidate build(const Dataflow& dataflow, const Chip& chip, StreamingPlan plan) {
  for (plan.scratch_bytes = chip.pe.sram_bytes / 8;; plan.scratch_bytes = 0) {
    Program program = lower_to_weight_streaming(dataflow, plan, chip.pe);
    const MemoryUse use = memory_use(program);
    const std::string& layer = dataflow.layers[use.peak_layer];
    if (use.store_bytes > chip.io.store_bytes) {
      return DoesNotFit(
          fmt::format("the weights and their updates need {}, and the weight store has {}",
                      format_bytes(static_cast<double>(use.store_bytes)),
                      format_bytes(static_cast<double>(chip.io.store_bytes))),
          {.layer = layer, .fix = "use a smaller model, or raise arch.io.store_bytes"});
    }
    if (use.peak_bytes_per_pe <= chip.pe.sram_bytes) return program;
    if (plan.scratch_bytes == 0) {
      return out_of_sram(layer, use.peak_bytes_per_pe, Execution::weight_streaming, chip);
    }
  }
}

}  // namespace

Candidates streaming_candidates(const Dataflow& dataflow, const Chip& chip, Size most_tiles) {
  const std::vector<int64_t> features = feature_blocks(dataflow, most_tiles);
  const std::vector<int64_t> samples = sample_blocks(batch_size_of(dataflow), most_tiles);
  return {
      .size = {static_cast<int>(features.size()), static_cast<int>(samples.size())},
      .starts = {{place_of(kLikelyFeatures, features), place_of(kLikelySamples, samples)}, {0, 0}},
      .build =
          [=, &dataflow, &chip](Candidates::Cell cell) {
            return build(dataflow, chip, {most_tiles, features[cell[0]], samples[cell[1]]});
          },
  };
}

}  // namespace wafersim
