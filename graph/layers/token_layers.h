#pragma once

#include <optional>
#include <string>

#include "base/setting.h"
#include "graph/layers/activations.h"
#include "graph/layers/layer.h"

// Beside attention, the layers of which transformers are made. Weights start as in Keras, and
// `arguments` is as for add_projection.

namespace wafersim {

Layer embedding_layer(const Shape& input, int64_t entries, int64_t width);

/// Adds an entry of its table to each token: the first to the first, and so on.
Layer position_embedding_layer(const Shape& input, int64_t positions);

/// A dense layer whose kernel is the table of the layer `embedding`, transposed.
Layer tied_dense_layer(const Shape& input, int64_t units, bool use_bias, std::string embedding);

struct LayerNormalization {
  double epsilon = 0;
  bool rms = false;  ///< The mean stays, and the first weight is called `scale`, not `gamma`.
  bool scale = true;
  bool center = !rms;
  std::vector<int> axes;  ///< Of a batch, in order. If empty, the last.
};

Layer normalization_layer(const Shape& input, LayerNormalization how);

/// down(activation(gate(x)) * up(x)), or without a gate down(activation(up(x))).
struct FeedForward {
  int64_t units = 1;
  Activation activation = nullptr;
  bool gated = true;
  bool use_bias = false;
  double dropout = 0;  ///< Before `down`.
};

Layer feed_forward_layer(const Shape& input, const FeedForward& how, Section* arguments = nullptr);

struct Experts {
  int64_t count = 1;
  int64_t top_k = 1;
  /// An expert takes this many times its even share of a sample's tokens; by default, all.
  std::optional<double> capacity_factor;
  bool normalized = true;   ///< The gates of a token's experts add up to 1.
  double balance_loss = 0;  ///< The weight of the imbalance in the loss.
  /// Of one more network, which every token passes and a sigmoid of its own scales. 0 for none.
  int64_t shared_units = 0;
};

/// Reads the keys that follow from a count of experts, with the one of this name for `top_k`.
Experts read_experts(Section& arguments, int64_t count, std::string_view top_k_key);

Layer experts_layer(const Shape& input, const Experts& experts, const FeedForward& each,
                    Section* arguments = nullptr);

}  // namespace wafersim
