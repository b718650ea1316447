#include "tests/mapping/slopes.h"
#include "tests/support/random_model.h"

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

TEST_CASE("scaling, products of activations and penalties have the right gradients") {
  for (const char* layer : {
           "{type: rescaling, scale: [1, 2, -1, 0.5], offset: 1}",
           "{type: unit_normalization, axis: 1}",
           "{type: prelu, shared_axes: 1, alpha_initializer: {type: constant, value: 0.25}}",
           "{type: einsum_dense, equation: 'abc,cde->abde', output_shape: [3, 2, 2], bias_axes: d}",
           "{type: dot, axes: [2, 2], inputs: [first, first]}",
           "{type: attention, use_scale: true, use_causal_mask: true, inputs: [first, first]}",
           "{type: flatten}, {type: repeat_vector, n: 2}",
           "{type: activity_regularization, l2: 0.1}",
           "{type: activation, activation: mish}",
           "{type: activation, activation: hard_silu}",
           "{type: activation, activation: log_softmax}",
       }) {
    check_layer("[3, 2]", layer);
  }
}

TEST_CASE("the layers of single operations have the right gradients") {
  for (const char* layer : {
           "{type: formula, formula: 'sin(a) * cos(2 * a) - pow(a, 3) / (2 + a)'}",
           "{type: formula, formula: 'pow(2 + a, a) + pow(2, a) + pow(2 + a, -0.75)'}",
           "{type: formula, formula: 'where(a < 9, gelu(a * gain), 1)', weights: {gain: [3, 1]},"
           " gain_initializer: ones}",
           "{type: formula, formula: token, weights: {token: [1, 4]}},"
           " {type: concatenate, axis: 1, inputs: [formula, first]}",
           "{type: formula, formula: a, shape: [2, 1, 1]}",
           "{type: einsum, equation: 'td,sd->ts', inputs: [first, first]}",
           "{type: einsum, equation: 'td,ts->ds', weights: {kernel: [3, 2]}}",
           "{type: reduce, function: mean, axis: 1, keepdims: true}",
           "{type: reduce, function: min, axis: [1, 2]}",
           "{type: formula, formula: '1', shape: [2], exact: true},"
           " {type: gather, axis: 1, inputs: [first, formula]}",
           "{type: reduce, function: argmax}, {type: gather, batch_dims: 2, inputs: [first, "
           "reduce]}",
           "{type: local_response_normalization, size: 2, alpha: 0.5}",
           "{type: dense, units: 4, shares: {bias: first/bias}}",
           "{type: max_pooling1d, padding: [[1, 0]]}",
       }) {
    check_layer("[3, 2]", layer);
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

TEST_CASE("along its gradient, the loss of a random model rises as the gradient says") {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const StepRecipe recipe{.batch = 4, .whole_model = RandomModel(seed).text()};
    CAPTURE(recipe.whole_model);
    StepRunner runner(recipe);
    // Biases of zero would put whole planes of padding on the kink of a ReLU.
    for (const auto& variable : runner.step.variables) {
      if (variable.weight != "bias") continue;
      const Shape& shape = runner.dataflow.tensors[variable.tensor].shape;
      runner.values[variable.tensor] = random_values(shape, -0.5, 0.5, variable.tensor);
    }
    const TensorValues start = runner.values;
    const TensorValues after = runner.run();

    // Returns the gradient's squared length too.
    const auto loss_at = [&](double distance) {
      double square = 0;
      for (const auto& variable : runner.step.variables) {
        if (variable.weight.starts_with("moving_")) continue;
        const TensorId id = variable.tensor;
        for (size_t i = 0; i < start[id].size(); ++i) {
          const double gradient = start[id][i] - after[id][i];
          runner.values[id][i] = static_cast<float>(start[id][i] + distance * gradient);
          square += gradient * gradient;
        }
      }
      const std::vector<float> losses = runner.run()[*runner.step.losses];
      return std::pair{std::accumulate(losses.begin(), losses.end(), 0.0) / 4, square};
    };
    const double square = loss_at(0).second;
    const double distance = 2e-4 / std::sqrt(square);
    const double slope = (loss_at(distance).first - loss_at(-distance).first) / (2 * distance);
    CHECK(slope / square == doctest::Approx(1).epsilon(0.01));
  }
}

TEST_CASE("moving statistics follow each use of their layer, unless the step overflows") {
  const StepRecipe recipe{
      .input = "[1]",
      .layers = "[{type: batch_normalization, name: bn, momentum: 0.5, epsilon: 0}, {reuse: bn}]",
      .loss = "mean_absolute_error",
      .precision = "{loss_scale: dynamic}",
      .batch = 2};
  const auto moving = [&](double scale) {
    StepRunner runner(recipe, {.learning_rate = 1, .loss_scale = scale});
    runner.values[runner.step.inputs[0]] = {5, 11};
    const TensorValues after = runner.run();
    const auto of = [&](const char* name) {
      return after[tensor_named(runner.step.graph, name)][0];
    };
    return std::pair{of("bn/moving_mean"), of("bn/moving_variance")};
  };
  // The first use sees a mean of 8 and a variance of 9, and the second 0 and 1.
  CHECK(moving(1).first == doctest::Approx(2));
  CHECK(moving(1).second == doctest::Approx(3));
  CHECK(moving(INFINITY) == std::pair{0.f, 1.f});
}

}  // namespace
}  // namespace wafersim
