#include "graph/host_layers.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace wafersim {
namespace {

/// If a layer only permutes, for each axis of its input the place in its output. Both have a batch.
std::optional<std::vector<int>> permutation_of(const Model& model, const Layer& layer) {
  if (layer.work != Layer::Work::moves || layer.inputs.size() != 1) return {};
  Shape shape = model.shape_of(layer.inputs.front());
  shape.insert(shape.begin(), 1);
  ops::Builder builder({layer.name});
  const ops::Value x = builder.input("", shape, kFloat32, /*batched=*/true);
  const ops::Value y = layer.apply({.inputs = {x}}).value;
  if (y.id != x.id || !y.windows.empty() || y.rank() != x.rank()) return {};
  return y.axes;
}

/// Nothing if the node is an output, or has several readers.
std::optional<int> only_reader_of(const Model& model, ModelNode node) {
  if (!node.is_input() && std::ranges::count(model.outputs, node.number, &ModelOutput::layer) > 0) {
    return {};
  }
  std::vector<int> readers;
  for (int layer = 0; layer < std::ssize(model.layers); ++layer) {
    for (const ModelNode& read : model.layers[layer].inputs) {
      if (read.kind == node.kind && read.number == node.number) readers.push_back(layer);
    }
  }
  return readers.size() == 1 ? std::optional(readers.front()) : std::nullopt;
}

std::vector<float> permuted(const std::vector<float>& rows, Shape shape,
                            const std::vector<int>& places) {
  shape.insert(shape.begin(), std::ssize(rows) / element_count(shape));
  Shape moved(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) moved[places[axis]] = shape[axis];
  PerAxis strides{};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    strides[axis] = element_count({moved.begin() + places[axis] + 1, moved.end()});
  }
  std::vector<float> result(rows.size());
  auto next = rows.begin();
  Box::whole(shape).for_each_index([&](const PerAxis& index) {
    result[std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0})] = *next++;
  });
  return result;
}

}  // namespace

std::vector<ModelNode> with_host_layers(const Model& model, int input) {
  std::vector<ModelNode> chain{{ModelNode::Kind::input, input}};
  while (const std::optional<int> next = only_reader_of(model, chain.back())) {
    const Layer& layer = model.layers[*next];
    if (layer.work != Layer::Work::reshapes && !permutation_of(model, layer)) break;
    chain.push_back({ModelNode::Kind::layer, *next});
  }
  return chain;
}

std::vector<float> through_host_layers(const Model& model, int input, std::vector<float> rows) {
  const std::vector<ModelNode> chain = with_host_layers(model, input);
  for (size_t link = 1; link < chain.size(); ++link) {
    if (const auto places = permutation_of(model, model.layers[chain[link].number])) {
      rows = permuted(rows, model.shape_of(chain[link - 1]), *places);
    }
  }
  return rows;
}

}  // namespace wafersim
