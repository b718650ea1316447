#include "graph/step/step_graph.h"

#include <rapidcheck.h>

#include <cmath>

#include "tests/support/refusal.h"
#include "tests/support/steps.h"

namespace wafersim {
namespace {

const Tensor& tensor(const StepGraph& step, std::string_view name) {
  return step.graph.tensors[tensor_named(step.graph, name)];
}

double scalar(const StepGraph& step, std::string_view name, const StepState& state) {
  const TensorId id = tensor_named(step.graph, name);
  return std::ranges::find(step.scalars, id, &StepGraph::Scalar::tensor)->value(state);
}

/// Checks what the mapper relies on.
void assert_well_formed(const Graph& graph, int64_t batch) {
  std::vector<int> writes(graph.tensors.size());
  const auto check_access = [&](const Op& op, const Access& access) {
    const Tensor& tensor = graph.tensors[access.tensor];
    if (tensor.batched) RC_ASSERT(tensor.shape.at(0) == batch && op.space.at(0) == batch);
    if (op.kind == Op::Kind::reshape && access.axes.empty()) return;
    Shape seen;
    for (int axis : access.axes) seen.push_back(op.space.at(axis));
    RC_ASSERT(seen == tensor.shape);
    if (tensor.batched) RC_ASSERT(access.axes[0] == 0);
  };

  for (const Op& op : graph.ops) {
    const Tensor& result = graph.tensors[op.output.tensor];
    for (const Access& input : op.inputs) {
      check_access(op, input);
      const Tensor& read = graph.tensors[input.tensor];
      const bool given = read.lifetime == Lifetime::input || read.lifetime == Lifetime::variable;
      RC_ASSERT(writes[input.tensor] == (given ? 0 : 1));
      RC_ASSERT(!result.batched || read.batched || given || read.kind == MemoryKind::weights);
    }
    check_access(op, op.output);
    RC_ASSERT(result.layer == op.layer);
    RC_ASSERT(result.lifetime != Lifetime::input);
    RC_ASSERT(writes[op.output.tensor]++ == 0);
  }
}

template <typename... Texts>
std::string any_of(Texts... texts) {
  return *rc::gen::element<std::string>(texts...);
}

TEST_CASE("the step of any small model is well formed") {
  CHECK(rc::check([] {
    StepRecipe recipe{.input = any_of("[1]", "[3]", "[2, 3]", "[1, 2, 1]"),
                      .layers = "[",
                      .loss = any_of("softmax_cross_entropy", "mean_squared_error",
                                     "mean_absolute_error", "categorical_crossentropy",
                                     "sparse_categorical_crossentropy", "binary_crossentropy"),
                      .precision = any_of(
                          "{}", "{policy: float16, loss_scale: 8}",
                          "{policy: mixed_bfloat16, layers: {last: float32}}",
                          "{policy: mixed_float16, loss_scale: dynamic, layers: {last: float16}}"),
                      .optimizer = any_of("sgd", "{type: adamw, amsgrad: true}",
                                          "{type: rmsprop, centered: true, momentum: 0.9}"),
                      .mode = *rc::gen::element(Mode::train, Mode::eval, Mode::predict),
                      .batch = *rc::gen::inRange(1, 4)};
    for (int count = *rc::gen::inRange(0, 6); count > 0; --count) {
      recipe.layers +=
          any_of("{type: dense, units: 1},", "{type: dense, units: 3, activation: gelu},",
                 "{type: dense, units: 2, trainable: false},", "{type: flatten},", "{type: relu},",
                 "{type: softmax, axis: 1},", "{type: dropout, rate: 0.5},");
    }
    recipe.layers += "{type: dense, name: last, units: 3, activation: " +
                     any_of("linear", "softmax", "sigmoid") + "}]";
    assert_well_formed(recipe.build().graph, recipe.batch);
  }));
}

TEST_CASE("each mode has its own inputs and outputs") {
  const StepGraph train = StepRecipe{}.build();
  CHECK((train.labels.size() == 1 && train.sample_weights && train.losses));
  CHECK_FALSE((!train.predictions.empty() || train.overflow));
  CHECK(train.graph.layers.back() == "loss");
  CHECK(train.graph.tensors[*train.losses].shape == Shape{8});

  const StepGraph eval = StepRecipe{.precision = "{loss_scale: 8}", .mode = Mode::eval}.build();
  CHECK((eval.labels.size() == 1 && eval.losses && eval.predictions.size() == 1 &&
         eval.scalars.empty()));
  CHECK_FALSE((eval.sample_weights || eval.overflow));

  const StepGraph predict = StepRecipe{.mode = Mode::predict}.build();
  CHECK_FALSE((!predict.labels.empty() || predict.losses));
  CHECK(predict.graph.layers.back() == "dense_2");
  CHECK(predict.graph.tensors[predict.predictions.at(0)].shape == Shape{8, 3});
}

TEST_CASE("mixed precision multiplies in 16 bits and keeps the rest in float32") {
  const StepGraph step =
      StepRecipe{.precision = "{policy: mixed_float16, layers: {dense_1: float32}}",
                 .optimizer = "adam"}
          .build();
  CHECK(tensor(step, "input").format == kFloat16);
  CHECK(tensor(step, "losses").format == kFloat32);
  for (const auto& variable : step.variables) {
    CHECK(step.graph.tensors[variable.tensor].format == kFloat32);
  }
  for (const Op& op : step.graph.ops) {
    if (op.kind != Op::Kind::contract) continue;
    CHECK(step.graph.tensors[op.output.tensor].format == (op.layer == 1 ? kFloat32 : kFloat16));
  }
}

TEST_CASE("a plain 16-bit policy keeps all but class numbers in 16 bits") {
  const StepGraph step = StepRecipe{.precision = "{policy: bfloat16}", .optimizer = "adam"}.build();
  CHECK(tensor(step, "labels").format == kFloat32);
  for (auto name : {"losses", "dense/kernel", "dense/kernel/velocity", "step_size/bfloat16"}) {
    CHECK(tensor(step, name).format == kBFloat16);
  }
  for (float value : step.initial_values(step.variables[0], 0)) {
    CHECK(value == round_to(kBFloat16, value));
  }
}

TEST_CASE("variables are the weights in order, then the slots of those that are trained") {
  const StepGraph step =
      StepRecipe{.layers =
                     "[{type: dense, units: 2, use_bias: false, trainable: false},"
                     " {type: dense, units: 2, use_bias: false}]",
                 .optimizer = "adam"}
          .build();
  std::vector<std::string> names;
  for (const auto& each : step.variables) {
    names.push_back(each.layer + " " + each.weight + " " + each.slot);
  }
  CHECK(names == std::vector<std::string>{"dense kernel ", "dense_1 kernel ",
                                          "dense_1 kernel momentum", "dense_1 kernel velocity"});
  CHECK(step.initial_values(step.variables.back(), 0) == std::vector<float>(4));
}

TEST_CASE("the host computes what changes from step to step") {
  const StepGraph step =
      StepRecipe{.precision = "{loss_scale: dynamic}", .optimizer = "adamw"}.build();
  const StepState state{.learning_rate = 0.5, .updates = 4, .loss_scale = 8};
  CHECK(step.scalars.size() == 4);
  CHECK(scalar(step, "loss_scale", state) == 8);
  CHECK(scalar(step, "inverse_loss_scale", state) == 0.125);
  CHECK(scalar(step, "weight_decay", state) == 0.002);
  CHECK(scalar(step, "step_size", state) ==
        doctest::Approx(0.5 * std::sqrt(1 - std::pow(0.999, 5)) / (1 - std::pow(0.9, 5))));
}

TEST_CASE("a flatten makes no op on the input, nor where it changes nothing") {
  const StepGraph step =
      StepRecipe{.input = "[2, 3]",
                 .layers = "[{type: flatten}, {type: dense, units: 3}, {type: flatten}]"}
          .build();
  CHECK(tensor(step, "input").shape == Shape{8, 6});
  CHECK(std::ranges::none_of(step.graph.ops,
                             [](const Op& op) { return op.layer == 0 || op.layer == 2; }));

  const StepGraph bare =
      StepRecipe{.input = "[2, 3]", .layers = "[{type: flatten}]", .mode = Mode::predict}.build();
  CHECK(bare.predictions != bare.inputs);
}

TEST_CASE("a model of 14 billion weights is built without its values") {
  StepRecipe recipe{.input = "[12288]", .layers = "[", .optimizer = "adam", .batch = 2048};
  for (int i = 0; i < 96; ++i) recipe.layers += "{type: dense, units: 12288, activation: relu},";
  recipe.layers += "]";
  CHECK(recipe.model().parameters() == 96 * int64_t{12288} * 12289);
  CHECK(recipe.build().variables.size() == 96 * 2 * 3);
}

TEST_CASE("a step that cannot be run is refused") {
  CHECK_REFUSED(StepRecipe{.loss = "null"}.build(), "has no loss");
  CHECK_REFUSED(StepRecipe{.layers = "[{type: relu}]"}.build(), "no weights to train");
  CHECK_REFUSED(StepRecipe{.batch = int64_t{1} << 60}.build(), "pass --batch");
}

TEST_CASE("a wrong precision is refused") {
  CHECK_REFUSED(StepRecipe{.precision = "{policy: mixed_float}"}.build(), "mixed_float16");
  CHECK_REFUSED(StepRecipe{.precision = "{layers: {dense1: float32}}"}.build(), "unknown key");
  CHECK_REFUSED(StepRecipe{.precision = "{loss_scale: 0}"}.build(), "must be positive");
  CHECK_REFUSED(StepRecipe{.precision = "{loss_scale: dynamc}"}.build(), "dynamic");
  CHECK_REFUSED(StepRecipe{.precision = "{accumulate: float8_e5m2}"}.build(), "float32");
  CHECK_REFUSED(StepRecipe{.precision = "{rounding: stochastik}"}.build(),
                "did you mean 'stochastic'");
}

TEST_CASE("a wrong optimizer is refused") {
  CHECK_REFUSED(read_optimizer(yaml("adamm")), "adam");
  CHECK_REFUSED(read_optimizer(yaml("{learning_rate: 0.1}")), "type is missing");
  CHECK_REFUSED(read_optimizer(yaml("{type: adam, momentum: 0.9}")), "unknown key");
  CHECK_REFUSED(read_optimizer(yaml("{type: adam, beta_2: 1}")), "below 1");
  CHECK_REFUSED(read_optimizer(yaml("{type: sgd, learning_rate: -1}")), "learning_rate");
}

}  // namespace
}  // namespace wafersim
