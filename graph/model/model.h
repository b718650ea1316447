#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/setting.h"
#include "graph/layers/layer.h"
#include "graph/model/loss.h"
#include "graph/model/weight_source.h"

namespace wafersim {

/// The name of the pseudo-layer that follows a model's layers in training and evaluation.
inline constexpr std::string_view kLossLayer = "loss";

struct ModelInput {
  std::string name;
  Shape shape;         ///< Of one sample.
  bool whole = false;  ///< It holds whole numbers, which reach the chip as float32.
  /// If a layer reads it as ids or a mask, its numbers run from 0 to one less than this.
  std::optional<int64_t> id_count;
};

struct ModelOutput {
  int layer = 0;
  std::optional<Loss> loss;
  double loss_weight = 1;
  bool fetch = false;  ///< Even a step of training sends it to the host.
};

/// A network without its values. It knows nothing of batch, precision or chip. ModelBuilder makes
/// one, and sees to it that there is an output, and that every input and layer leads to one.
struct Model {
  Origin origin;
  std::vector<ModelInput> inputs;
  std::vector<Layer> layers;  ///< Each after those that it reads.
  std::vector<ModelOutput> outputs;
  std::optional<std::filesystem::path> weights_file;
  WeightSource imported_weights;  ///< Of a foreign file. A `weights_file` takes their place.
  double weight_sparsity = 0;     ///< The share of the kernels' weights that is masked.
  /// The share of each layer that has a mask, where they do not all have the same.
  std::map<std::string, double> layer_sparsity;

  double sparsity_of(const Layer& layer) const;
  const Shape& shape_of(ModelNode node) const;
  const Shape& shape_of(const ModelOutput& output) const;
  /// The first output that has a loss, by which accuracy is judged; null if none has.
  const ModelOutput* scored_output() const;
  bool has_loss() const { return scored_output() != nullptr; }

  int64_t parameters() const;
  int64_t flops_per_sample() const;
};

/// How one of several inputs, labels or predictions is named: `input`, `input_1`, `input_2`.
std::string numbered(std::string_view stem, size_t number);

/// What the rest of a workload has to say about its model.
struct ModelContext {
  std::optional<Setting> sequence_length;
  bool timing_only = false;
};

/// Reads a workload's `model`.
Model read_model(const Setting& setting, const ModelContext& context = {});

}  // namespace wafersim
