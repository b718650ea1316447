#include <fmt/core.h>

#include <utility>

#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/layers/projection.h"
#include "graph/layers/token_layers.h"
#include "graph/limits.h"
#include "graph/ops/lookup.h"
#include "graph/ops/ops.h"
#include "graph/ops/windows.h"

// The layers that use a table of embeddings.

namespace wafersim {
namespace {

constexpr char kTable[] = "embeddings";

}  // namespace

Layer embedding_layer(const Shape& input, int64_t entries, int64_t width) {
  Layer layer{.output_shape = input,
              .weights = {{kTable, {entries, width}, kSmallUniform}},
              .ids = {{0, entries}},
              .apply = [](const LayerCall& call) {
                return LayerOutput{gather(call.weights[0], cast(call.input(), kFloat32))};
              }};
  layer.output_shape.push_back(width);
  return layer;
}

Layer position_embedding_layer(const Shape& input, int64_t positions) {
  const Shape table{positions, input[1]};
  return {.output_shape = input,
          .weights = {{kTable, table, glorot_uniform(table)}},
          .apply = [tokens = input[0]](const LayerCall& call) {
            const ops::Value used = stored(slice(call.weights[0], 0, 0, tokens));
            return LayerOutput{call.input() + used};
          }};
}

Layer tied_dense_layer(const Shape& input, int64_t units, bool use_bias, std::string embedding) {
  Layer layer{
      .output_shape = input,
      .weights = {{.name = kTable, .shape = {units, input.back()}, .owner = std::move(embedding)}}};
  layer.output_shape.back() = units;
  Projection projection;
  if (use_bias) {
    projection.bias = layer.weights.size();
    layer.weights.push_back({"bias", {units}});
  }
  add_multiply_adds(layer, {element_count(input), units});
  layer.apply = [=](const LayerCall& call) {
    std::vector<ops::Value> weights = call.weights;
    weights[0] = weights[0].over({1, 0});
    return LayerOutput{projection(weights, call.input())};
  };
  return layer;
}

namespace {

Layer read_embedding(Section& arguments, const Shape& input) {
  const int64_t entries = arguments.require("input_dim").integer(1, kMaxUnits);
  const int64_t width = arguments.require("output_dim").integer(1, kMaxUnits);
  if (arguments.boolean("mask_zero", false)) {
    refuse_at(arguments, "mask_zero", "masks do not travel from layer to layer by themselves",
              "give attention the ids as its last input, with use_attention_mask: true");
  }
  Layer layer = embedding_layer(input, entries, width);
  layer.weights[0] = read_weight(arguments, layer.weights[0]);
  return layer;
}

Layer read_position_embedding(Section& arguments, const Shape& input) {
  require_tokens(arguments, input);
  const int64_t positions = arguments.integer("sequence_length", input[0], 1, kMaxUnits);
  if (positions < input[0]) {
    refuse_at(arguments, "sequence_length",
              fmt::format("there are {} positions for {} tokens", positions, input[0]),
              fmt::format("raise it to {}, or leave it out", input[0]));
  }
  Layer layer = position_embedding_layer(input, positions);
  layer.weights[0] = read_weight(arguments, layer.weights[0]);
  return layer;
}

Layer read_tied_dense(Section& arguments, const Shape& input) {
  const int64_t units = arguments.require("units").integer(1, kMaxUnits);
  const bool use_bias = arguments.boolean("use_bias", true);
  const Setting embedding = arguments.require("embedding");
  if (embedding.text().empty()) embedding.refuse("the name is empty", "name an embedding layer");
  Layer layer = tied_dense_layer(input, units, use_bias, embedding.text());
  const LayerWeight bias = read_weight(arguments, {"bias", {units}});
  if (use_bias) layer.weights[1] = bias;
  return layer;
}

}  // namespace

std::vector<LayerType> embedding_layers() {
  return {{"embedding", unary<read_embedding>},
          {"position_embedding", unary<read_position_embedding>},
          {"tied_dense", unary<read_tied_dense>}};
}

}  // namespace wafersim
