#pragma once

#include <optional>

#include "base/setting.h"
#include "graph/layers/layer.h"
#include "graph/transformer/positions.h"

namespace wafersim {

struct Attention {
  int64_t heads = 1;
  int64_t key_value_heads = 1;  ///< Each serves as many neighbouring heads of queries.
  int64_t key_depth = 1;
  int64_t value_depth = 1;
  Shape output;  ///< Of a token. If empty, the query's.
  bool use_bias = true;
  bool output_bias = true;

  bool causal = false;
  std::optional<int64_t> window;  ///< A query sees only the keys that are less far from it.
  bool masked = false;            ///< The last input is 0 for the keys that are hidden.

  std::optional<double> scale;      ///< Of the scores; by default one over the depth's root.
  std::optional<double> head_norm;  ///< The epsilon of an RMS normalization of queries and keys.
  std::optional<double> score_cap;  ///< See soft_cap.
  bool alibi = false;               ///< See alibi_scores.
  std::optional<Rotary> rotary;
  std::optional<RelativePositions> relative;  ///< Its table is the layer's last weight.
  double dropout = 0;
  std::optional<int> seed;
  /// So many queries are taken at a time, to save memory.
  std::optional<int64_t> query_block;

  bool allows_blocks() const { return !score_cap && !relative && dropout == 0; }
};

/// The inputs are the query, the value unless it is the same, the key unless it is the value, and
/// the mask if there is one. `arguments` is as for add_projection.
Layer attention_layer(const std::vector<Shape>& inputs, const Attention& how,
                      Section* arguments = nullptr);

/// Leaves small values as they are, and keeps all within ±`cap`.
ops::Value soft_cap(const ops::Value& x, double cap);

/// Reads a count that must divide `heads`.
int64_t read_key_value_heads(const Setting& setting, int64_t heads);

}  // namespace wafersim
