#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "base/setting.h"
#include "graph/layers/layer.h"
#include "graph/loss.h"

namespace wafersim {

/// The name of the pseudo-layer that follows a model's layers in training and evaluation.
inline constexpr std::string_view kLossLayer = "loss";

/// A network without its values. It knows nothing of batch, precision or chip.
struct Model {
  Origin origin;
  Shape input_shape;          ///< Of one sample.
  std::vector<Layer> layers;  ///< At least one. Each reads the one before it.
  std::optional<Loss> loss;
  std::optional<std::filesystem::path> weights_file;

  const Shape& output_shape() const { return layers.back().output_shape; }
  int64_t parameters() const;
  int64_t flops_per_sample() const;
};

/// Reads a workload's `model`.
Model read_model(const Setting& setting);

}  // namespace wafersim
