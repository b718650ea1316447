#include <fmt/core.h>

#include <string>
#include <utility>
#include <vector>

#include "base/shape.h"
#include "graph/import/model_zoo/params.h"
#include "graph/limits.h"

// The Model Zoo's networks that are lists of layers.

namespace wafersim {
namespace {

constexpr int64_t kMostListed = 1000;

std::vector<Setting> short_list(const Setting& list) {
  std::vector<Setting> items = list.items();
  refuse_above(kMostListed, static_cast<double>(items.size()), "items", list);
  return items;
}

Shape sizes_in(const Setting& list) {
  Shape sizes;
  for (const Setting& item : short_list(list)) sizes.push_back(item.integer(1, kMaxUnits));
  return sizes;
}

class UNetReader {
 public:
  explicit UNetReader(ZooParams& params)
      : params_(params),
        model_(params.model),
        activation_(model_.activation("nonlinearity", "relu")),
        norm_(model_.one_of("norm_layer", {"none", "batchnorm2d", "group"})),
        bias_(model_.flag("enable_bias", norm_ == "none")),
        dropout_(model_.number("dropout_rate", 0)) {}

  Tree read() && {
    read_convolutions();
    const Setting widths = model_.require("encoder_filters");
    const Shape down = sizes_in(widths);
    const Shape up = sizes_in(model_.require("decoder_filters"));
    if (down.size() != up.size() + 1) {
      widths.refuse("the encoder and the decoder do not meet",
                    "list one more than decoder_filters");
    }
    if (model_.has("initial_conv_filters")) {
      convolve("initial", model_.size("initial_conv_filters"), 3)["activation"] = "relu";
    }
    decode(up, encode(down));

    model_.one_of("downscale_method", "max_pool");
    model_.insist({"use_conv3d", "residual_blocks"}, false);
    model_.leave_out("*initializer*");
    // The first are of strided convolutions only.
    model_.harmless({"downscale_*", "data_format", "ignore_background_class"});
    const Tree loss = add_logits();
    return {
        {"model", {{"input", {{"shape", image_shape()}}}, {"layers", layers_}, {"loss", loss}}}};
  }

 private:
  void read_convolutions() {
    constexpr std::string_view kKinds[] = {"1x1_conv", "3x3_conv"};
    if (const auto listed = model_.find("convs_per_block")) {
      kernels_.clear();
      for (const Setting& kind : short_list(*listed))
        kernels_.push_back(kind.choice(kKinds) == 0 ? 1 : 3);
      if (kernels_.empty()) listed->refuse("a block has no convolution", "list 3x3_conv twice");
      refuse_above(kMostConvolutions, static_cast<double>(kernels_.size()), "convolutions",
                   *listed);
    }
    ConfigKeys arguments = model_.section("norm_kwargs");
    epsilon_ = arguments.number("eps", 1e-5);
    if (norm_ == "group" && arguments.word("num_groups", "") != "all")
      groups_ = arguments.size("num_groups");
    if (norm_ != "none") arguments.refuse_rest();
  }

  Shape image_shape() {
    Shape shape = sizes_in(params_.input.require({"image_shape", "input_shape"}));
    if (shape.size() == 3) shape.back() = model_.size("input_channels", shape.back());
    return shape;
  }

  Tree& add(const char* type, const std::string& name, const Tree& arguments = Tree::object()) {
    layers_.push_back({{"type", type}, {"name", name}});
    layers_.back().update(arguments);
    return layers_.back();
  }

  Tree& convolve(const std::string& name, int64_t filters, int64_t kernel) {
    Tree& layer =
        add("conv2d", name, {{"filters", filters}, {"kernel_size", kernel}, {"padding", "same"}});
    set_unless(layer, "use_bias", bias_, true);
    return layer;
  }

  void add_block(const std::string& block, int64_t filters) {
    for (size_t number = 0; number < kernels_.size(); ++number) {
      const std::string name = fmt::format("{}_conv{}", block, number);
      Tree& convolution = convolve(name, filters, kernels_[number]);
      if (norm_ == "none") {
        convolution["activation"] = activation_;
        continue;
      }
      if (norm_ == "group") {
        add("group_normalization", name + "_norm", {{"groups", groups_}, {"epsilon", epsilon_}});
      } else {
        add("batch_normalization", name + "_norm", {{"momentum", 0.9}, {"epsilon", epsilon_}});
      }
      add("activation", name + "_activation", {{"activation", activation_}});
    }
  }

  void add_dropout(const std::string& block) {
    if (dropout_ > 0) add("dropout", block + "_dropout", {{"rate", dropout_}});
  }

  /// Returns the layers that the skips start from.
  std::vector<std::string> encode(const Shape& filters) {
    std::vector<std::string> skips;
    for (size_t level = 0; level + 1 < filters.size(); ++level) {
      const std::string block = fmt::format("down{}", level);
      add_block(block, filters[level]);
      skips.push_back(layers_.back()["name"]);
      add("max_pooling2d", block + "_pool");
      add_dropout(block);
    }
    add_block("bottleneck", filters.back());
    return skips;
  }

  void decode(const Shape& filters, const std::vector<std::string>& skips) {
    const bool joins = model_.flag("skip_connect", true);
    for (size_t step = 0; step < filters.size(); ++step) {
      const size_t level = filters.size() - 1 - step;
      const std::string block = fmt::format("up{}", level);
      set_unless(add("conv2d_transpose", block + "_grow",
                     {{"filters", filters[step]}, {"kernel_size", 2}, {"strides", 2}}),
                 "use_bias", bias_, true);
      if (joins)
        add("concatenate", block + "_join",
            {{"inputs", Tree::array({block + "_grow", skips[level]})}});
      add_block(block, filters[step]);
      if (joins) add_dropout(block);
    }
  }

  /// Returns the loss. Two classes need only one channel.
  Tree add_logits() {
    const int64_t classes = model_.size("num_classes", params_.input.size("num_classes", 2));
    const std::string loss =
        model_.one_of("loss", {classes <= 2 ? "bce" : "ssce", "bce", "multilabel_bce", "ssce"});
    Tree& logits = convolve("logits", loss == "bce" ? 1 : classes, 1);
    if (!params_.tensorflow) logits.erase("use_bias");
    if (loss == "ssce") return "softmax_cross_entropy";
    return {{"type", "binary_crossentropy"}, {"from_logits", true}};
  }

  static constexpr int64_t kMostConvolutions = 16;

  ZooParams& params_;
  ConfigKeys& model_;
  std::string activation_;
  std::string norm_;
  bool bias_;
  double dropout_;
  Shape kernels_{3, 3};  ///< Of each block.
  int64_t groups_ = -1;
  double epsilon_ = 0;
  Tree layers_ = Tree::array();
};

}  // namespace

Tree read_zoo_unet(ZooParams& params) { return UNetReader(params).read(); }

Tree read_zoo_mnist(ZooParams& params) {
  ConfigKeys& model = params.model;
  const auto listed = model.find("hidden_sizes");
  const Shape widths =
      listed ? sizes_in(*listed)
             : Shape(model.require("depth").integer(0, kMostListed), model.size("hidden_size"));
  const bool is_linear = model.word("activation_fn", "none") == "none";
  const std::string activation = is_linear ? "linear" : model.activation("activation_fn", "");
  const double dropout = model.number("dropout", 0);
  const bool bias = model.flag("use_bias", true);
  model.insist("disable_softmax", false);
  model.harmless({"depth", "hidden_size"});
  params.report().assume("MNIST's 784 pixels and 10 classes");

  Tree layers = Tree::array();
  const auto add_dense = [&](int64_t units, const std::string& function) {
    layers.push_back({{"type", "dense"}, {"units", units}});
    set_unless(layers.back(), "activation", function, "linear");
    set_unless(layers.back(), "use_bias", bias, true);
  };
  for (const int64_t width : widths) {
    add_dense(width, activation);
    if (dropout > 0) layers.push_back({{"type", "dropout"}, {"rate", dropout}});
  }
  add_dense(10, "linear");
  return {{"model",
           {{"input", {{"shape", Shape{784}}}},
            {"layers", layers},
            {"loss", "softmax_cross_entropy"}}}};
}

}  // namespace wafersim
