#include <fmt/ranges.h>

#include "graph/layers/arguments.h"
#include "graph/layers/attention.h"
#include "graph/layers/common_layers.h"
#include "graph/layers/layer_type.h"
#include "graph/layers/projection.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

void check_inputs(Section& arguments, std::vector<Shape> inputs, bool masked) {
  const size_t masks = masked ? 1 : 0;
  require_input_count(arguments, inputs, 1 + masks, 3 + masks);
  const Shape last = inputs.back();
  if (masked) inputs.pop_back();
  for (const Shape& input : inputs) {
    require_tokens(arguments, input);
    refuse_above(kMaxUnits, static_cast<double>(input[0]), "tokens", arguments.setting());
  }

  const int64_t keys = inputs.back()[0];
  if (inputs.size() == 3 && inputs[1][0] != keys) {
    refuse_at(arguments, "inputs",
              fmt::format("there are {} values for {} keys", inputs[1][0], keys),
              "list the inputs as query, value, key");
  }
  const Shape pairs{inputs[0][0], keys};
  if (masked && last != Shape{keys} && last != pairs) {
    refuse_at(arguments, "inputs",
              fmt::format("the mask has the shape {}, not [{}] or {}", last, keys, pairs),
              "list the mask last, with a number for each key or for each query and key");
  }
}

/// The arguments that both types have.
Layer read_attention(Section& arguments, const std::vector<Shape>& inputs, Attention how) {
  how.use_bias = arguments.boolean("use_bias", true);
  how.output_bias = arguments.boolean("use_output_bias", how.use_bias);
  how.causal = arguments.boolean("use_causal_mask", false);
  how.masked = arguments.boolean("use_attention_mask", false);
  if (const auto given = arguments.find("sliding_window"))
    how.window = given->integer(1, kMaxUnits);
  if (const auto given = arguments.find("scale")) how.scale = given->number(0, kLargestFloat);
  if (const auto given = arguments.find("head_norm_epsilon")) {
    how.head_norm = given->number(0, kLargestFloat);
  }
  how.rotary = read_rotary(arguments, how.key_depth);
  if (const auto given = arguments.find("dropout")) how.dropout = read_dropout_rate(*given);
  how.seed = read_dropout_seed(arguments);
  check_inputs(arguments, inputs, how.masked);
  return attention_layer(inputs, how, &arguments);
}

Shape read_output_shape(const Setting& setting) {
  Shape shape;
  for (const Setting& axis : setting.is_list() ? setting.items() : std::vector{setting}) {
    shape.push_back(axis.integer(1, kMaxUnits));
  }
  // The batch, the tokens, the heads and their depth take the other axes of the product.
  refuse_above(kMaxAxes - 4, static_cast<double>(shape.size()), "axes", setting);
  return shape;
}

}  // namespace

int64_t read_key_value_heads(const Setting& setting, int64_t heads) {
  const int64_t count = setting.integer(1, kMaxUnits);
  if (heads % count == 0) return count;
  setting.refuse(fmt::format("{} heads of queries do not make {} equal groups", heads, count),
                 fmt::format("use a divisor of {}", heads));
}

namespace {

Layer read_multi_head_attention(Section& arguments, const std::vector<Shape>& inputs) {
  Attention how;
  how.heads = how.key_value_heads = arguments.require("num_heads").integer(1, kMaxUnits);
  how.key_depth = arguments.require("key_dim").integer(1, kMaxUnits);
  how.value_depth = arguments.integer("value_dim", how.key_depth, 1, kMaxUnits);
  if (const auto given = arguments.find("output_shape")) how.output = read_output_shape(*given);
  how.relative = read_relative_positions(arguments, /*by_default=*/false);
  return read_attention(arguments, inputs, how);
}

Layer read_group_query_attention(Section& arguments, const std::vector<Shape>& inputs) {
  Attention how;
  how.key_depth = how.value_depth = arguments.require("head_dim").integer(1, kMaxUnits);
  how.heads = arguments.require("num_query_heads").integer(1, kMaxUnits);
  how.key_value_heads = read_key_value_heads(arguments.require("num_key_value_heads"), how.heads);
  return read_attention(arguments, inputs, how);
}

}  // namespace

std::vector<LayerType> multi_head_attention_layers() {
  return {{"grouped_query_attention",
           read_group_query_attention,
           {},
           /*alias=*/"group_query_attention"},
          {"multi_head_attention", read_multi_head_attention}};
}

}  // namespace wafersim
