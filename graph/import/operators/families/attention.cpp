#include <cmath>

#include "graph/import/operators/families/families.h"

// The operators for transformers that came with opset 23, as compositions of the others.

namespace wafersim::operators {
namespace {

/// Sees [batch, tokens, heads × width] as [batch, heads, tokens, width], which it may be already.
Array by_heads(Context& c, const Array& x, std::string_view heads_key) {
  if (x.rank() == 4) return x;
  const int64_t heads = c.integer(heads_key, {});
  require(x.rank() == 3 && heads > 0, "an input has neither 4 axes, nor 3 and a number of heads");
  return reshape(c, x, spliced(x.shape(), 2, 3, {heads, x.extent(2) / heads}))
      .transposed({0, 2, 1, 3});
}

/// The way back, to the rank of the node's first input.
Array as_given(Context& c, const Array& y) {
  if (c.input().rank() == 4) return y;
  return reshape(c, y.transposed({0, 2, 1, 3}),
                 {y.extent(0), y.extent(2), y.extent(1) * y.extent(3)});
}

/// What is added to the scores.
std::optional<Array> bias_of(Context& c, int64_t queries, int64_t keys) {
  std::optional<Array> bias;
  if (c.has_input(3)) {
    const bool chooses = c.input(3).type == ElementType::truth;
    bias = chooses ? compute(c, "where(a, 0, -inf)", {c.input(3)}, ElementType::real) : c.input(3);
  }
  if (!c.flag("is_causal")) return bias;
  const Array seen = tabulate(c, {queries, keys}, ElementType::truth,
                              [&](int64_t place) { return place % keys <= place / keys; });
  return compute(c, "where(b, a, -inf)", {bias.value_or(number(0)), seen});
}

/// A query that sees no key gets no share of any.
Array shares_of(Context& c, const Array& scores) {
  const std::optional<Array> bias = bias_of(c, scores.extent(2), scores.extent(3));
  if (!c.has_input(3)) return softmax(c, bias ? compute(c, "a + b", {scores, *bias}) : scores, 3);
  // Its scores stay unmasked, since a softmax of nothing but -inf would spoil the gradients.
  const Array most = reduce(c, "max", bias->with_rank(4), {3});
  const Array masked = compute(c, "a + where(c > -inf, b, 0)", {scores, *bias, most});
  return compute(c, "where(b > -inf, a, 0)", {softmax(c, masked, 3), most});
}

Array attention(Context& c) {
  if (c.has_input(4) || c.has_input(5) || c.has_input(6)) throw Untranslatable("with a cache");
  if (c.integer("left_window_size", -1) >= 0 || c.integer("right_window_size", -1) >= 0) {
    throw Untranslatable("with a window");
  }
  const Array queries = by_heads(c, c.input(0), "q_num_heads");
  const Array keys = by_heads(c, c.input(1), "kv_num_heads");
  const Array values = by_heads(c, c.input(2), "kv_num_heads");
  require(keys.size() > 0 && queries.size() > 0, "an input is empty");
  const int64_t heads = queries.extent(1);
  const auto in_groups = [&](const Array& x) {
    return reshape(c, x, spliced(x.shape(), 1, 2, {keys.extent(1), heads / keys.extent(1)}));
  };
  const auto ungrouped = [&](const Array& x) {
    return reshape(c, x, spliced(x.shape(), 1, 3, {heads}));
  };

  const double scale = c.real("scale", 1 / std::sqrt(static_cast<double>(queries.extent(3))));
  const Array scaled = compute(c, "a * b", {queries, number(scale)});
  Array scores = ungrouped(contract(c, {in_groups(scaled), "bghtd"}, {keys, "bgsd"}, "bghts"));
  if (const double cap = c.real("softcap", 0); cap > 0) {
    scores = compute(c, "b * tanh(a / b)", {scores, number(cap)});
  }
  const Array shares = in_groups(shares_of(c, scores));
  return as_given(c, ungrouped(contract(c, {shares, "bghts"}, {values, "bgsd"}, "bghtd")));
}

Array rotary_embedding(Context& c) {
  const Array x = by_heads(c, c.input(), "num_heads");
  const int64_t given = c.integer("rotary_embedding_dim", 0);
  const int64_t turned = given == 0 ? x.extent(3) : given;
  require(turned > 0 && turned % 2 == 0 && turned <= x.extent(3),
          "it cannot turn so many elements");
  const auto table = [&](size_t place) {
    const Array& all = c.input(place);
    const Array rows = c.has_input(3) ? take(c, all, c.input(3), all.axis(0)) : all;
    require(rows.rank() == 3, "a table has the wrong rank");
    return rows.transposed({0, -1, 1, 2});
  };
  const int64_t half = turned / 2;
  const bool interleaved = c.flag("interleaved");
  const int64_t step = interleaved ? 2 : 1;
  const std::vector operands{slice(c, x, 3, 0, half, step),
                             slice(c, x, 3, interleaved ? 1 : half, half, step), table(1),
                             table(2)};
  std::vector parts{compute(c, "a * c - b * d", operands), compute(c, "a * d + b * c", operands)};
  if (interleaved) {
    for (Array& part : parts) part = part.transposed({0, 1, 2, 3, -1});
    parts = {reshape(c, concatenate(c, parts, 4), spliced(x.shape(), 3, 4, {turned}))};
  }
  parts.push_back(slice(c, x, 3, turned, x.extent(3) - turned));
  return as_given(c, concatenate(c, parts, 3));
}

}  // namespace

Operators attention_operators() {
  return {
      {"Attention", attention,
       "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision "
       "left_window_size right_window_size"},
      {"RotaryEmbedding", rotary_embedding, "interleaved num_heads rotary_embedding_dim"},
  };
}

}  // namespace wafersim::operators
