#include "tests/mapping/slopes.h"

namespace wafersim {
namespace {

/// The dense layer in front has a gradient only if the layer passes one on.
void check_layer(const std::string& input, const std::string& layer) {
  check_model({.input = input,
               .layers = "[{type: dense, units: 4, activation: tanh, name: first}, " + layer +
                         ", {type: dense, units: 2, activation: tanh}]",
               .loss = "mean_squared_error",
               .batch = 3});
}

TEST_CASE("each convolution has the right gradients") {
  for (const char* layer : {
           "{type: conv2d, filters: 3, kernel_size: [3, 2], strides: [2, 1], padding: same}",
           "{type: conv2d, filters: 2, kernel_size: 1, strides: 2}",
           "{type: conv2d, filters: 6, kernel_size: 2, dilation_rate: 2, groups: 2}",
           "{type: conv2d, filters: 2, kernel_size: 2, groups: 2}",
           "{type: conv2d, filters: 8, kernel_size: 2, groups: 4}",
           "{type: depthwise_conv2d, kernel_size: 2, strides: 2}",
           "{type: depthwise_conv2d, kernel_size: 2, depth_multiplier: 2}",
           "{type: separable_conv2d, filters: 3, kernel_size: 3, padding: same}",
           "{type: conv2d_transpose, filters: 2, kernel_size: 3, strides: 2, padding: same}",
       }) {
    check_layer("[4, 3, 2]", layer);
  }
  check_layer("[5, 2]", "{type: conv1d, filters: 2, kernel_size: 3, padding: causal}");
}

TEST_CASE("pooling, up-sampling and the layers that move elements have the right gradients") {
  for (const char* layer : {
           "{type: max_pooling2d}",
           "{type: max_pooling2d, pool_size: 3, strides: 2, padding: same}",
           "{type: average_pooling2d, pool_size: 3, strides: 2, padding: same}",
           "{type: global_max_pooling2d}",
           "{type: global_average_pooling2d, keepdims: true}",
           "{type: up_sampling2d, size: [2, 3]}",
           "{type: up_sampling2d, size: [2, 3], interpolation: bilinear}",
           "{type: zero_padding2d, padding: [[1, 0], [0, 2]]}",
           "{type: cropping2d, cropping: 1}",
           "{type: slice, start: 1, step: 2}",
           "{type: permute, dims: [3, 1, 2]}",
           "{type: reshape, target_shape: [-1, 6]}",
       }) {
    check_layer("[4, 3, 2]", layer);
  }
}

TEST_CASE("batch and group normalization have the right gradients") {
  for (const char* layer : {
           "{type: batch_normalization}",
           "{type: batch_normalization, axis: 1, center: false}",
           "{type: batch_normalization, scale: false}",
           "{type: group_normalization, groups: 2}",
           "{type: group_normalization, groups: 1, scale: false, center: false}",
       }) {
    check_layer("[3, 2]", layer);
  }
}

TEST_CASE("the gradients of branches add up") {
  for (const std::string join : {"add", "subtract", "multiply", "average", "maximum", "minimum",
                                 "concatenate", "concatenate, axis: 1"}) {
    check_layer("[3, 2]",
                "{type: dense, units: 4, name: b}, {type: " + join + ", inputs: [first, b]}");
  }
  check_layer("[3, 2]",
              "{type: global_average_pooling1d, name: b}, {type: multiply, inputs: [first, b]}");
}

TEST_CASE("the gradients of a shared weight's uses, and of several losses, add up") {
  check_model({.batch = 3, .whole_model = R"(
    inputs: [{name: left, shape: [3]}, {name: right, shape: [3]}]
    layers:
      - {type: dense, name: tower, units: 3, activation: tanh}
      - {reuse: tower, name: again}
      - {reuse: again, name: twin, inputs: [right]}
      - {type: subtract, name: gap, inputs: [again, twin]}
    outputs: [{layer: gap, loss: mean_squared_error, loss_weight: 0.3}, twin]
    loss: softmax_cross_entropy)"});
}

}  // namespace
}  // namespace wafersim
