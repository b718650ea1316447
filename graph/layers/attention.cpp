#include "graph/layers/attention.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "graph/layers/activations.h"
#include "graph/layers/common_layers.h"
#include "graph/layers/projection.h"
#include "graph/limits.h"
#include "graph/ops/einsum.h"
#include "graph/ops/gradients.h"
#include "graph/ops/normalize.h"
#include "graph/ops/ops.h"
#include "graph/ops/windows.h"

// Heads stay axes, so that no activation is ever reshaped or transposed. Queries, keys, values and
// the context are [batch, token, heads, depth], and scores are [batch, query, heads, key]. Where
// queries are grouped, their heads are two axes: the group, and the member of the group.

namespace wafersim {
namespace {

using ops::Value;

/// The places of the value and the key among a layer's inputs.
struct InputPlaces {
  InputPlaces(size_t inputs, bool masked)
      : key(inputs - (masked ? 2 : 1)), value(std::min<size_t>(key, 1)) {}

  size_t key;
  size_t value;
};

/// A weight with its axis of heads as two.
Value in_groups(const Value& weight, int axis, int64_t groups) {
  const int64_t members = weight.shape[axis] / groups;
  Shape shape = weight.shape;
  shape[axis] = members;
  shape.insert(shape.begin() + axis, groups);
  std::vector<int> axes = all_axes(shape);
  axes.erase(axes.begin() + axis + 1);
  // With the copy, the window is undone on the weight's gradient and not in the sum over tokens.
  return copy(slide(weight, shape, axes, {{.axis = axis, .stride = members, .tap = axis + 1}}));
}

struct AttentionPass {
  LayerOutput operator()(const LayerCall& call) const {
    const InputPlaces inputs(call.inputs.size(), how.masked);
    const std::vector<Value> weights = grouped() ? with_groups(call.weights) : call.weights;
    const double scale = how.scale.value_or(1 / std::sqrt(static_cast<double>(how.key_depth)));

    Value q = normalized(query(weights, call.input()), call, 0);
    if (scale != 1) q = q * scale;
    Value k = normalized(key(weights, call.inputs[inputs.key]), call, 1);
    if (how.rotary) {
      const Rotation rotation(*how.rotary, q);
      q = rotation(q);
      k = k.shape[1] == q.shape[1] ? rotation(k) : Rotation(*how.rotary, k)(k);
    }

    const auto project_values = [&] { return value(weights, call.inputs[inputs.value]); };
    Value context;
    if (how.query_block && *how.query_block < q.shape[1]) {
      context = in_blocks(call, q, k, project_values());
    } else {
      const Value kept = apply_dropout(shares(call, q, k), call, how.dropout, how.seed);
      context = over_keys(kept, project_values());
    }
    return {output(weights, context, context.rank() - 2)};
  }

  // The three products: each query with each key, a sum over the keys, and one over the queries.

  Value pairwise(const Value& of_queries, const Value& of_keys) const {
    return einsum(grouped() ? "bqgmd,bkgd->bqgmk" : "bqhd,bkhd->bqhk", of_queries, of_keys);
  }
  Value over_keys(const Value& of_pairs, const Value& of_keys) const {
    return einsum(grouped() ? "bqgmk,bkgd->bqgmd" : "bqhk,bkhd->bqhd", of_pairs, of_keys);
  }
  Value over_queries(const Value& of_pairs, const Value& of_queries) const {
    return einsum(grouped() ? "bqgmk,bqgmd->bkgd" : "bqhk,bqhd->bkhd", of_pairs, of_queries);
  }

  /// `q` holds the queries from the `first` on.
  Value shares(const LayerCall& call, const Value& q, const Value& k, int64_t first = 0) const {
    Value scores = pairwise(q, k);
    if (how.score_cap) scores = soft_cap(scores, *how.score_cap);
    if (how.alibi) scores = scores + alibi_scores(scores, first);
    if (how.relative) {
      scores = scores + relative_scores(*how.relative, call.weights.back(), q.shape[1], k.shape[1],
                                        how.causal);
    }
    return softmax(scores, scores.rank() - 1, call.policy.master, masks(call, scores, first));
  }

  /// Only one block's shares are alive at a time, since the backward pass makes them again.
  Value in_blocks(const LayerCall& call, const Value& q, const Value& k, const Value& v) const {
    std::vector<Value> contexts;
    for (int64_t first = 0; first < q.shape[1]; first += *how.query_block) {
      const Value block = copy(slice(q, 1, first, std::min(*how.query_block, q.shape[1] - first)));
      const auto backward = [=, *this](const Value& gradient) {
        const Value g = stored(gradient);
        const Value again = shares(call, block, k, first);
        const Value of_scores =
            through_softmax(again, pairwise(g, v), again.rank() - 1, call.policy.master);
        return std::vector{over_keys(of_scores, k), over_queries(of_scores, block),
                           over_queries(again, g)};
      };
      const Value context = over_keys(shares(call, block, k, first), v);
      contexts.push_back(with_gradients({block, k, v}, context, backward));
    }
    return concatenate(contexts, 1);
  }

  bool grouped() const { return how.key_value_heads < how.heads; }

  std::vector<Value> with_groups(std::vector<Value> weights) const {
    const auto split = [&](size_t weight, int axis) {
      weights[weight] = in_groups(weights[weight], axis, how.key_value_heads);
    };
    split(query.kernel, 1);
    if (query.bias) split(*query.bias, 0);
    split(output.kernel, 0);
    return weights;
  }

  Value normalized(const Value& heads, const LayerCall& call, size_t which) const {
    if (!how.head_norm) return heads;
    std::vector<int> kept = all_axes(heads.shape);
    kept.pop_back();
    return normalize(heads, {kept, /*centred=*/false, *how.head_norm}, call.policy.master) *
           call.weights[first_norm + which];
  }

  /// Those that are made of indices take no memory.
  std::vector<ops::Mask> masks(const LayerCall& call, const Value& scores, int64_t first) const {
    const int last = scores.rank() - 1;
    const bool windowed = how.window && *how.window < std::max(scores.shape[1], scores.shape[last]);
    std::vector<ops::Mask> masks;
    if (how.causal || windowed) {
      const Value query_place = query_places(scores, first);
      const Value key_place = index(scores, last);
      if (how.causal) masks.push_back({less(query_place, key_place)});
      if (windowed) {
        const auto farthest = static_cast<double>(*how.window - 1);
        masks.push_back({less(farthest, abs(query_place - key_place))});
      }
    }
    if (how.masked) {
      const Value& given = call.inputs.back();
      const auto axes = given.rank() == 2 ? std::vector{0, last} : std::vector{0, 1, last};
      masks.push_back({spread(given, scores.shape, axes), /*hides=*/false});
    }
    return masks;
  }

  Attention how;
  Projection query;
  Projection key;
  Projection value;
  Projection output;
  size_t first_norm = 0;  ///< The place of the queries' scale, which the keys' follows.
};

}  // namespace

Value soft_cap(const Value& x, double cap) { return tanh(x * (1 / cap)) * cap; }

Layer attention_layer(const std::vector<Shape>& inputs, const Attention& how, Section* arguments) {
  const InputPlaces places(inputs.size(), how.masked);
  const int64_t queries = inputs[0][0];
  const int64_t keys = inputs[places.key][0];
  const Shape output = how.output.empty() ? Shape{inputs[0][1]} : how.output;

  Layer layer{.output_shape = output};
  layer.output_shape.insert(layer.output_shape.begin(), queries);
  const auto onto_heads = [&](const char* name, const Shape& input, const Shape& heads) {
    return add_projection(layer, name, {input[0], {input[1]}, heads, how.use_bias}, arguments);
  };
  layer.apply = AttentionPass{
      .how = how,
      .query = onto_heads("query", inputs[0], {how.heads, how.key_depth}),
      .key = onto_heads("key", inputs[places.key], {how.key_value_heads, how.key_depth}),
      .value = onto_heads("value", inputs[places.value], {how.key_value_heads, how.value_depth}),
      .output = add_projection(layer, "attention_output",
                               {queries, {how.heads, how.value_depth}, output, how.output_bias},
                               arguments),
      .first_norm = layer.weights.size()};
  add_multiply_adds(layer, {queries, keys, how.heads, how.key_depth + how.value_depth});

  if (how.head_norm) {
    layer.weights.push_back({"query_norm/scale", {how.key_depth}, kOnes});
    layer.weights.push_back({"key_norm/scale", {how.key_depth}, kOnes});
  }
  if (how.relative) {
    layer.weights.push_back(
        {"relative_positions", {how.relative->buckets, how.heads}, kSmallUniform});
  }
  if (how.masked) layer.ids = {{inputs.size() - 1, kMaxUnits}};
  return layer;
}

}  // namespace wafersim
