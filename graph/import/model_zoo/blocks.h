#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "graph/import/model_zoo/params.h"

// The keys that the Model Zoo's transformers have in common.

namespace wafersim {

/// What a family of `model.transformer` has without being told, where families differ.
struct FamilyDefaults {
  const char* name;
  const char* activation;
  double epsilon;
  const char* positions = "learned";
  bool rms = false;
  bool gated = false;
  bool attention_bias = true;
  bool ffn_bias = true;
};

/// Writes the keys of `model.transformer` that differ from its family's defaults.
class ZooTransformer {
 public:
  ZooTransformer(ZooParams& params, const FamilyDefaults& family);

  /// Layers, width, heads and the feed-forward network's width, under their usual names.
  void read_sizes(const Names& layers = "num_hidden_layers");
  void read_vocabulary(const Names& size_key, int64_t usual);
  void read_norm(std::string_view usual, double usual_epsilon = 1e-5);
  void read_attention(bool usual_bias);
  void read_feed_forward(const Names& activation, std::string_view usual, bool usual_bias);
  void read_dropout(const Names& key, double usual, std::optional<double> of_embeddings = {});
  /// Also settles the length of a sample, and so must follow `read_sizes`.
  void read_positions(std::string_view usual, int64_t usual_positions);
  /// Of the maximal update parametrization.
  void read_scales();

  /// The workload's `model` and `data`.
  Tree finish() &&;

  Tree keys;
  int64_t length = 0;  ///< Of a sample of text.

 private:
  int64_t head_width() const;
  void read_rotary();

  ZooParams& params_;
  ConfigKeys& model_;
  FamilyDefaults family_;
};

}  // namespace wafersim
