#include "graph/model/host_layers.h"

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

/// For each input and then each layer, the one layer that reads it. Negative if there is none, or
/// more, or if it is an output.
std::vector<int> only_readers(const Model& model) {
  constexpr int kNone = -1;
  constexpr int kSeveral = -2;
  const size_t inputs = model.inputs.size();
  std::vector<int> readers(inputs + model.layers.size(), kNone);
  for (const ModelOutput& output : model.outputs) readers[inputs + output.layer] = kSeveral;
  for (int layer = 0; layer < std::ssize(model.layers); ++layer) {
    for (const ModelNode& read : model.layers[layer].inputs) {
      int& reader = readers[read.number + (read.is_input() ? 0 : inputs)];
      reader = reader == kNone ? layer : kSeveral;
    }
  }
  return readers;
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

std::vector<HostChain> host_chains(const Model& model) {
  const std::vector<int> readers = only_readers(model);
  std::vector<HostChain> chains;
  for (int input = 0; input < std::ssize(model.inputs); ++input) {
    HostChain& chain = chains.emplace_back(HostChain{{ModelNode::Kind::input, input}});
    for (int next = readers[input]; next >= 0; next = readers[model.inputs.size() + next]) {
      const Layer& layer = model.layers[next];
      if (layer.work != Layer::Work::reshapes && !permutation_of(model, layer)) break;
      chain.push_back({ModelNode::Kind::layer, next});
    }
  }
  return chains;
}

std::vector<float> through_host_layers(const Model& model, const HostChain& chain,
                                       std::vector<float> rows) {
  for (size_t link = 1; link < chain.size(); ++link) {
    if (const auto places = permutation_of(model, model.layers[chain[link].number])) {
      rows = permuted(rows, model.shape_of(chain[link - 1]), *places);
    }
  }
  return rows;
}

}  // namespace wafersim
