#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "base/setting.h"
#include "graph/model/model.h"

namespace wafersim {

/// Writes a workload's `model` at random: a small graph with branches, of every kind of layer that
/// pictures and sequences go through. It can be trained, and a seed gives the same on every host.
class RandomModel {
 public:
  /// It has about this many layers, and then those that join its loose ends.
  explicit RandomModel(uint64_t seed, int layers = 6) : bits_(seed) {
    const int64_t spatial_axes = one_of({0, 1, 2, 2, 2});
    do {
      Shape shape;
      for (int axis = 0; axis < spatial_axes; ++axis) shape.push_back(between(3, 8));
      shape.push_back(between(1, 4));
      nodes_.push_back({numbered("input", nodes_.size()), shape});
      inputs_.push_back(fmt::format("{{shape: {}}}", shape));
    } while (inputs_.size() < 2 && chance(5));
    if (spatial_axes == 0 && chance(2)) add("type: embedding, input_dim: 7, output_dim: 4", {0});
    while (std::ssize(layers_) < layers) grow();
    close();
  }

  /// As YAML.
  std::string text() const {
    return fmt::format("inputs: [{}]\nlayers:\n  - {}\noutputs: [{}]\n", fmt::join(inputs_, ", "),
                       fmt::join(layers_, "\n  - "), fmt::join(outputs_, ", "));
  }

 private:
  struct Node {
    std::string name;
    Shape shape;
    bool read = false;
  };

  int64_t between(int64_t least, int64_t most) { return least + bits_() % (most - least + 1); }
  bool chance(int one_in) { return between(1, one_in) == 1; }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  int64_t divisor_of(int64_t number) {
    int64_t divisor = between(1, number);
    while (number % divisor != 0) --divisor;
    return divisor;
  }
  /// `, key: value`, with a value for each spatial axis.
  std::string sizes(const char* key, const Shape& input, int64_t least, int64_t most) {
    Shape drawn;
    while (drawn.size() + 1 < input.size()) drawn.push_back(between(least, most));
    return fmt::format(", {}: {}", key, drawn);
  }
  std::string number(const char* key, int64_t least, int64_t most) {
    return fmt::format(", {}: {}", key, between(least, most));
  }
  std::string word(const char* key, std::initializer_list<const char*> choices) {
    return fmt::format(", {}: {}", key, one_of(choices));
  }
  /// A list's items are drawn in order, unlike the operands of a sum.
  static std::string all(std::initializer_list<std::string> parts) {
    return fmt::format("{}", fmt::join(parts, ""));
  }
  std::string activation() { return word("activation", {"linear", "relu", "relu", "tanh"}); }

  std::string sliding_layer(const Shape& input) {
    const auto type = [&](const char* stem, const char* suffix = "") {
      return fmt::format("type: {}{}d{}", stem, input.size() - 1, suffix);
    };
    const auto convolution = [&] {
      return all({sizes("kernel_size", input, 1, 3),
                  sizes(chance(4) ? "dilation_rate" : "strides", input, 1, 2),
                  word("padding", {"valid", "same", "same"}), activation()});
    };
    switch (between(0, 11)) {
      case 0: return all({type("depthwise_conv"), number("depth_multiplier", 1, 2), convolution()});
      case 1: return all({type("separable_conv"), number("filters", 1, 5), convolution()});
      case 2: return all({type("conv", "_transpose"), number("filters", 1, 4), convolution()});
      case 3: {
        const int64_t groups = divisor_of(input.back());
        return all({type("conv"),
                    fmt::format(", groups: {}, filters: {}", groups, groups * between(1, 2)),
                    convolution()});
      }
      case 4:
      case 5:
        return all({type(one_of({"max_pooling", "average_pooling"})),
                    sizes("pool_size", input, 2, 3), sizes("strides", input, 1, 2),
                    word("padding", {"valid", "same"})});
      case 6:
        return all({type(one_of({"global_max_pooling", "global_average_pooling"})),
                    word("keepdims", {"true", "false"})});
      case 7:
        return all({type("up_sampling"), sizes("size", input, 1, 2),
                    word("interpolation", {"nearest", "nearest", "bilinear"})});
      case 8: return chance(2) ? type("zero_padding") : type("cropping") + ", cropping: 1";
      default: return all({type("conv"), number("filters", 1, 6), convolution()});
    }
  }

  std::string attention_layer() {
    const bool grouped = chance(3);
    const int64_t heads = between(1, 2);
    return all({grouped
                    ? fmt::format("type: group_query_attention, head_dim: 4, "
                                  "num_query_heads: {}, num_key_value_heads: {}",
                                  2 * heads, heads)
                    : fmt::format("type: multi_head_attention, key_dim: 4, num_heads: {}", heads),
                word("use_causal_mask", {"true", "false"}), word("dropout", {"0", "0", "0.25"}),
                one_of({"", ", rotary: true", ", rotary: {dims: 2, interleaved: true}",
                        ", relative_positions: true", ", sliding_window: 2"})});
  }

  /// Some suit only an input of [tokens, width].
  std::string transformer_layer() {
    switch (between(0, 7)) {
      case 0: return "type: layer_normalization";
      case 1: return "type: rms_normalization";
      case 2: return "type: position_embedding";
      case 3: return all({"type: gated_feed_forward", number("units", 1, 6)});
      case 4:
        return all({"type: mixture_of_experts, units: 3", number("num_experts", 2, 3),
                    number("top_k", 1, 2), word("capacity_factor", {"0.7", "3"})});
      default: return attention_layer();
    }
  }

  std::string other_layer(const Shape& input) {
    switch (between(0, 8)) {
      case 0:
      case 1: return "type: batch_normalization, momentum: 0.5";
      case 2: return fmt::format("type: group_normalization, groups: {}", divisor_of(input.back()));
      case 3: return one_of({"type: relu", "type: softmax", "type: dropout, rate: 0.25"});
      case 4:
        return all({"type: slice", number("axis", 1, std::ssize(input)), number("start", 0, 1),
                    number("step", 1, 2)});
      case 5: {
        std::vector<int> dims = all_axes(input);
        for (int& axis : dims) ++axis;
        std::ranges::rotate(dims, dims.begin() + between(0, std::ssize(dims) - 1));
        return fmt::format("type: permute, dims: {}", dims);
      }
      case 6:
        return fmt::format("type: reshape, target_shape: [-1, {}]",
                           divisor_of(element_count(input)));
      default: return all({"type: dense", number("units", 1, 6), activation()});
    }
  }

  /// Tries one step: a layer after a recent one, a residual branch, or a join of two.
  void grow() {
    const size_t from = nodes_.size() - 1 - (chance(4) ? between(0, std::ssize(nodes_) - 1) : 0);
    const Shape shape = nodes_[from].shape;
    const char* const join = one_of({"type: add", "type: add", "type: multiply", "type: subtract",
                                     "type: maximum", "type: average", "type: concatenate"});
    if (chance(6)) {
      if (!add(fmt::format("type: dense, activation: tanh, units: {}", shape.back()), {from}))
        return;
      if (chance(3)) add("reuse: " + nodes_.back().name, {nodes_.size() - 1});
      add(join, {from, nodes_.size() - 1});
    } else if (chance(shape.size() == 2 ? 2 : 10)) {
      add(transformer_layer(), {from});
    } else if (chance(5)) {
      add(join, {from, static_cast<size_t>(between(0, std::ssize(nodes_) - 1))});
    } else {
      add(shape.size() > 1 && !chance(3) ? sliding_layer(shape) : other_layer(shape), {from});
    }
  }

  /// Gives each loose end a head, which is an output or joins the others.
  void close() {
    std::vector<size_t> heads;
    for (size_t node = 0, count = nodes_.size(); node < count; ++node) {
      if (nodes_[node].read) continue;
      add("type: flatten", {node});
      add("type: dense, units: 3", {nodes_.size() - 1});
      heads.push_back(nodes_.size() - 1);
    }
    if (heads.size() > 1 && chance(2)) {
      add("type: add", heads);
      heads = {nodes_.size() - 1};
    }
    for (const size_t head : heads) {
      outputs_.push_back(fmt::format("{{layer: {}, loss: {}}}", nodes_[head].name,
                                     one_of({"softmax_cross_entropy", "mean_squared_error"})));
    }
  }

  /// Adds nothing, and returns false, if the layer does not suit its inputs or grows too large.
  bool add(const std::string& arguments, const std::vector<size_t>& from) {
    constexpr int64_t kMostElements = 600;
    std::vector<std::string> names;
    for (const size_t node : from) names.push_back(nodes_[node].name);
    const std::string name = fmt::format("layer{}", layers_.size());
    layers_.push_back(
        fmt::format("{{name: {}, {}, inputs: [{}]}}", name, arguments, fmt::join(names, ", ")));
    const Shape shape = shape_of_last(name);
    if (shape.empty() || element_count(shape) > kMostElements) {
      layers_.pop_back();
      return false;
    }
    for (const size_t node : from) nodes_[node].read = true;
    nodes_.push_back({name, shape});
    return true;
  }

  /// Empty if the last layer is refused.
  Shape shape_of_last(const std::string& name) const {
    // One more layer for each node, so that the model has no loose end.
    RandomModel trial = *this;
    trial.outputs_ = {name};
    for (const Node& node : nodes_) {
      trial.outputs_.push_back("end_" + node.name);
      trial.layers_.push_back(
          fmt::format("{{name: end_{0}, type: relu, inputs: [{0}]}}", node.name));
    }
    try {
      const Model model = read_model(Setting::parse(trial.text(), "random"));
      return model.shape_of(model.outputs.front());
    } catch (const InputError&) {
      return {};
    }
  }

  std::mt19937_64 bits_;
  std::vector<Node> nodes_;
  std::vector<std::string> inputs_;
  std::vector<std::string> layers_;
  std::vector<std::string> outputs_;
};

}  // namespace wafersim
