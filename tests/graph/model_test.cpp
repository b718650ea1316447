#include "graph/model/model.h"

#include <cmath>

#include "tests/support/refusal.h"
#include "tests/support/steps.h"

namespace wafersim {
namespace {

Model with_layers(std::string layers, std::string input = "[4]") {
  return StepRecipe{.input = input, .layers = layers, .loss = "null"}.model();
}

Loss loss_of(std::string_view text, const Shape& output = {3}) {
  return read_loss(yaml(text), output);
}

TEST_CASE("a model counts its parameters and flops") {
  const Model model = with_layers(
      "[{type: dense, units: 7}, {type: flatten}, {type: dense, units: 2, use_bias: false}]",
      "[5, 3]");
  CHECK(model.layers[0].output_shape == Shape{5, 7});
  CHECK(model.layers[0].weights[0].name == "kernel");
  CHECK(model.layers[0].weights[0].shape == Shape{3, 7});
  CHECK(model.layers[0].weights[1].name == "bias");
  CHECK(model.layers[1].output_shape == Shape{35});
  CHECK(model.layers[2].parameters() == 70);
  CHECK(model.parameters() == 21 + 7 + 70);
  CHECK(model.flops_per_sample() == 2 * (5 * 21 + 70));
}

TEST_CASE("unnamed layers get Keras's names, around those that are taken") {
  const Model model = with_layers(
      "[{type: dense, units: 1}, {type: relu}, {type: dense, units: 1}, {type: re_lu},"
      " {type: leaky_relu, inputs: [re_lu_1]}, {type: dense, units: 1, name: dense_1}]");
  std::vector<std::string> names;
  for (const Layer& layer : model.layers) names.push_back(layer.name);
  CHECK(names ==
        std::vector<std::string>{"dense", "re_lu", "dense_2", "re_lu_1", "leaky_re_lu", "dense_1"});
}

TEST_CASE("the weights file is found beside the workload") {
  const Setting setting = Setting::parse(
      "{input: {shape: [1]}, layers: [{type: relu}], weights: start.h5}", "test.yaml", "/models");
  CHECK(read_model(setting).weights_file == "/models/start.h5");
}

TEST_CASE("a wrong layer is refused with its line and the cause") {
  CHECK_REFUSED(with_layers("[{type: dens, units: 1}]"), "dense");
  CHECK_REFUSED(with_layers("[{type: dense}]"), "test.yaml:2: layers.0.units is missing");
  CHECK_REFUSED(with_layers("[{type: dense, units: 0}]"), "units");
  CHECK_REFUSED(with_layers("[{type: dense, units: 1, activaton: relu}]"), "activation");
  CHECK_REFUSED(with_layers("[{type: activation, activation: rellu}]"), "relu");
  CHECK_REFUSED(with_layers("[{type: dropout, rate: 1}]"), "drops everything");
  CHECK_REFUSED(with_layers("[{type: softmax, axis: 0}]"), "across the batch");
  CHECK_REFUSED(with_layers("[{type: softmax, axis: -2}]"), "across the batch");
  CHECK_REFUSED(with_layers("[]"), "no layers");
}

TEST_CASE("names are distinct, and every layer is read") {
  CHECK_NOTHROW(with_layers("[{type: relu, inputs: [input]}]"));
  CHECK_REFUSED(with_layers("[{type: relu, name: a}, {type: elu, name: a}]"), "'a' is taken");
  CHECK_REFUSED(with_layers("[{type: relu, name: loss}]"), "'loss' is taken");
  CHECK_REFUSED(with_layers("[{type: relu, name: a//b}]"), "cannot be a name");
  CHECK_REFUSED(with_layers("[{type: relu, name: a/b}, {type: relu, name: a}]"), "lie among");
  CHECK_REFUSED(with_layers("[{type: relu, name: a}, {type: relu, name: a/b}]"), "lie among");
  CHECK_REFUSED(with_layers("[{type: relu}, {type: elu, inputs: [input]}]"), "inputs: [re_lu]");
  CHECK_REFUSED(with_layers("[{type: relu, inputs: [input, input]}]"), "one input, not 2");
}

TEST_CASE("a shape that is absurd is refused") {
  const std::string relu = "[{type: relu}]";
  CHECK_REFUSED(with_layers(relu, "[4294967296, 4294967296, 4294967296]"), "elements in a sample");
  CHECK_REFUSED(with_layers(relu, "[]"), "no axes");
  CHECK_REFUSED(with_layers(relu, "[null, 4]"), "without the batch");
  CHECK_REFUSED(with_layers("[{type: dense, units: 1000000}]", "[1000000, 1]"), "outputs");
}

TEST_CASE("a weight is computed only from what is the same for all samples") {
  const auto with_kernel = [](const std::string& arguments) {
    return with_layers("[{type: formula, name: made, formula: 2 * half, " + arguments +
                           "}, {type: dense, units: 3, inputs: [input], computed: {kernel: made}}]",
                       "[4]");
  };
  CHECK(with_kernel("weights: {half: [4, 3]}, once: true").parameters() == 4 * 3 + 3);
  CHECK_REFUSED(with_kernel("weights: {half: [4, 3]}"), "from sample to sample");
  CHECK_REFUSED(with_kernel("weights: {half: [3, 4]}, once: true"), "needs [4, 3]");
}

TEST_CASE("a loss says which labels it takes") {
  const Loss sparse = loss_of("sparse_categorical_crossentropy", {5, 3});
  CHECK(sparse.labels == Loss::Labels::class_numbers);
  CHECK(sparse.label_shape == Shape{5});
  CHECK(sparse.classes == 3);

  const Loss squared = loss_of("mean_squared_error", {5, 3});
  CHECK(squared.labels == Loss::Labels::like_output);
  CHECK(squared.label_shape == Shape{5, 3});
  CHECK(squared.accuracy == Loss::Accuracy::none);
}

TEST_CASE("a wrong loss is refused") {
  CHECK_REFUSED(loss_of("mean_square_error"), "mean_squared_error");
  CHECK_REFUSED(loss_of("{type: mean_squared_error, from_logits: true}"), "unknown key");
  CHECK_REFUSED(loss_of("softmax_cross_entropy", {1}), "binary_crossentropy");

  const StepRecipe squashed_twice{.layers = "[{type: dense, units: 1, activation: sigmoid}]",
                                  .loss = "{type: binary_crossentropy, from_logits: true}"};
  CHECK_REFUSED(squashed_twice.build(), "ends in a sigmoid");
}

TEST_CASE("accuracy is judged in the way of the loss") {
  using Floats = std::vector<float>;
  const Floats scores{0.1, 0.7, 0.2, 0.6, 0.3, 0.1};
  CHECK(share_correct(loss_of("softmax_cross_entropy"), scores, Floats{1, 2}) == 0.5);
  CHECK(share_correct(loss_of("categorical_crossentropy"), scores, Floats{0, 1, 0, 1, 0, 0}) == 1);
  CHECK(share_correct(loss_of("softmax_cross_entropy"), Floats{NAN, NAN, NAN}, Floats{0}) == 0);

  const Floats outputs{0.3, 0.8};
  const Floats labels{0, 1};
  CHECK(share_correct(loss_of("binary_crossentropy"), outputs, labels) == 1);
  CHECK(share_correct(loss_of("{type: binary_crossentropy, from_logits: true}"), outputs, labels) ==
        0.5);
}

}  // namespace
}  // namespace wafersim
