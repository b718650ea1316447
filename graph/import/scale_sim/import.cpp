#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/shape.h"
#include "graph/import/config_keys.h"
#include "graph/import/scale_sim/topology.h"
#include "graph/import/translation.h"
#include "graph/model/model.h"

// The rows of a topology do not feed each other, so each is a layer with its own input and output.

namespace wafersim {
namespace {

/// Makes the rows' names fit for layers, and each its own.
class RowNames {
 public:
  std::string operator()(std::string wanted) {
    std::ranges::replace_if(
        wanted, [](char c) { return c == '/' || c == '.' || (c >= 0 && c <= ' '); }, '_');
    if (wanted.find_first_not_of("0123456789") == std::string::npos) wanted = "layer" + wanted;
    std::string name = wanted;
    for (int& repeats = repeats_[wanted];
         taken_.contains(name) || taken_.contains(input_of(name));) {
      name = fmt::format("{}_{}", wanted, ++repeats + 1);
    }
    taken_.insert({name, input_of(name)});
    return name;
  }

  static std::string input_of(const std::string& layer) { return layer + "_input"; }

 private:
  std::set<std::string> taken_{std::string(kLossLayer)};
  std::map<std::string, int> repeats_;
};

struct RowLayer {
  Shape input;
  Tree layer;
};

RowLayer product_of(const TopologyRow& row) {
  return {{row.height, row.width * row.channels}, {{"type", "dense"}, {"units", row.filters}}};
}

/// SCALE-Sim counts a last window that hangs over the edge, so the input grows to hold it.
int64_t padded(int64_t size, int64_t filter, int64_t stride) {
  return filter + round_up(size - filter, stride);
}

/// SCALE-Sim's mark for filters that each see one channel.
bool is_depthwise(const TopologyRow& row) { return row.name.find("DP") != std::string::npos; }

/// SCALE-Sim's older way to write a product: a filter that covers one whole line of the input.
bool is_product(const TopologyRow& row) {
  return row.width > 1 && row.filter_width == row.width && row.filter_height == 1 &&
         row.stride == 1 && !is_depthwise(row);
}

RowLayer convolution_of(const TopologyRow& row) {
  const int64_t across = row.stride_across > 0 ? row.stride_across : row.stride;
  Tree layer = is_depthwise(row)
                   ? Tree{{"type", "depthwise_conv2d"}, {"depth_multiplier", row.filters}}
                   : Tree{{"type", "conv2d"}, {"filters", row.filters}};
  layer["kernel_size"] = {row.filter_height, row.filter_width};
  set_unless(layer, "strides", {row.stride, across}, {1, 1});
  return {{padded(row.height, row.filter_height, row.stride),
           padded(row.width, row.filter_width, across), row.channels},
          layer};
}

Tree model_of(const Topology& topology, std::vector<std::string>& assumptions) {
  Tree model{{"inputs", Tree::array()}, {"layers", Tree::array()}, {"outputs", Tree::array()}};
  RowNames names;
  int64_t grown = 0;
  for (const TopologyRow& row : topology.rows) {
    const bool is_dense = topology.of_products || is_product(row);
    const auto [input, arguments] = is_dense ? product_of(row) : convolution_of(row);
    const std::string name = names(row.name);
    Tree layer{{"name", name}};
    layer.update(arguments);
    layer.update({{"use_bias", false}, {"inputs", Tree::array({RowNames::input_of(name)})}});
    model["inputs"].push_back({{"name", RowNames::input_of(name)}, {"shape", input}});
    model["layers"].push_back(std::move(layer));
    model["outputs"].push_back(name);
    if (row.sparsity > 0) model["weight_sparsity"][name] = row.sparsity;
    if (!is_dense && (input[0] != row.height || input[1] != row.width)) ++grown;
  }
  if (grown > 0) {
    assumptions.push_back(
        fmt::format("padding on {} of the inputs, for SCALE-Sim's output sizes", grown));
  }
  if (!topology.of_products && std::ranges::any_of(topology.rows, is_depthwise)) {
    assumptions.emplace_back("rows with DP in their names are depthwise, as in SCALE-Sim");
  }
  if (model.contains("weight_sparsity")) {
    assumptions.emplace_back("N:M sparsity as a mask of that density, but of no fixed pattern");
  }
  return model;
}

}  // namespace

Translation import_scale_sim(const std::filesystem::path& file, const ImportOptions&) {
  const Topology topology = read_topology(file);
  const int64_t batch = topology.rows.front().batch;
  Translation translation{.kind = fmt::format("SCALE-Sim topology of {}",
                                              topology.of_products ? "products" : "convolutions"),
                          .assumptions = topology.assumptions};
  translation.assumptions.emplace_back("each row is a layer with its own input, and no bias");
  if (batch == 1) translation.assumptions.emplace_back("a batch of 1, unless one is given");
  translation.workload = {{"model", model_of(topology, translation.assumptions)},
                          {"data", {{"batch_size", batch}}}};
  return translation;
}

}  // namespace wafersim
