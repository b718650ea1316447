#include "graph/model/model_builder.h"
#include "graph/ops/ops.h"
#include "tests/support/random_model.h"
#include "tests/support/refusal.h"
#include "tests/support/steps.h"

namespace wafersim {
namespace {

using Names = std::vector<std::string>;

Model model_of(const std::string& layers, const std::string& rest = "input: {shape: [4]}") {
  return read_model(yaml(rest + "\nlayers: " + layers));
}

Names names_of(const Model& model) {
  Names names;
  for (const Layer& layer : model.layers) names.push_back(layer.name);
  return names;
}

Names inputs_of(const Model& model, size_t layer) {
  Names names;
  for (const ModelNode& node : model.layers.at(layer).inputs) {
    names.push_back(node.is_input() ? model.inputs[node.number].name
                                    : model.layers[node.number].name);
  }
  return names;
}

Model shipped(const std::string& name) {
  Section workload(Setting::load(WAFERSIM_SOURCE_DIR "/workloads/" + name + ".yaml"));
  return read_model(workload.require("model"));
}

TEST_CASE("a layer that is used twice has its weights once") {
  const StepRecipe recipe{.layers = "[{type: dense, units: 4, name: a}, {reuse: a}, {reuse: a_1}]"};
  CHECK(names_of(recipe.model()) == Names{"a", "a_1", "a_1_1"});
  CHECK(recipe.model().parameters() == 20);
  CHECK(recipe.model().flops_per_sample() == 3 * 32);
  CHECK(recipe.build().variables.size() == 2);
}

TEST_CASE("an output without a loss has no labels, and its own weights stay as they are") {
  StepRecipe recipe{.optimizer = "{type: sgd, momentum: 0.9}", .whole_model = R"(
    input: {shape: [4]}
    layers: [{type: dense, name: a, units: 2, use_bias: false}, {type: dense, name: b, units: 5}]
    outputs: [b, {layer: a, loss: mean_squared_error}])"};
  const StepGraph train = recipe.build();
  CHECK(train.labels.size() == 1);
  CHECK(train.variables.size() == 3 + 1);
  recipe.mode = Mode::eval;
  const StepGraph eval = recipe.build();
  CHECK(eval.graph.tensors[eval.predictions.at(0)].shape == Shape{8, 5});
  CHECK(eval.graph.tensors[eval.predictions.at(1)].shape == Shape{8, 2});
}

TEST_CASE("ids stay float32 through layers that move them, and their input learns their count") {
  ModelBuilder builder(yaml("{}"));
  const auto pass = [](const LayerCall& call) { return LayerOutput{copy(call.input())}; };
  Format seen;
  const auto look = [&](const LayerCall& call) {
    seen = call.input().format();
    return LayerOutput{cast(call.input(), call.policy.compute)};
  };
  ModelNode x = builder.add_input({"ids", {4}});
  x = builder.add("move", {.output_shape = {4}, .work = Layer::Work::moves, .apply = pass}, {x});
  builder.add_output(
      builder.add("read", {.output_shape = {4}, .ids = {{0, 5000}}, .apply = look}, {x}));
  const Model model = std::move(builder).finish();
  CHECK(model.inputs[0].id_count == 5000);

  const StepGraph step =
      build_step_graph(model, read_precision({}, model, {"float16"}), {}, Mode::predict, 2);
  CHECK(step.graph.tensors[step.inputs[0]].format == kFloat32);
  CHECK(seen == kFloat32);
}

const std::string kBlocks = R"(
input: {shape: [4]}
blocks:
  residual:
    - {type: dense, name: wide, units: $width}
    - {type: dense, units: 4}
    - {type: add, inputs: [input, dense]}
  pair: [{block: residual, name: r, repeat: 2, with: {width: $width}}]
  gate: [{type: multiply, inputs: [input, input_1]}]
  endless: [{block: endless}])";

TEST_CASE("a block's layers are named after its use, which stands for the last of them") {
  const Model model = model_of(
      "[{type: relu, repeat: 2}, {block: pair, name: p, with: {width: 7}}, {block: gate, inputs: "
      "[p, re_lu]}]",
      kBlocks);
  CHECK(names_of(model) == Names{"re_lu_1", "re_lu_2", "p_r_1_wide", "p_r_1_dense", "p_r_1_add",
                                 "p_r_2_wide", "p_r_2_dense", "p_r_2_add", "gate_multiply"});
  CHECK(model.layers[5].output_shape == Shape{7});
  CHECK(inputs_of(model, 7) == Names{"p_r_1_add", "p_r_2_dense"});
  CHECK(inputs_of(model, 8) == Names{"p_r_2_add", "re_lu_2"});
}

TEST_CASE("a wrong use of a block is refused") {
  CHECK_REFUSED(model_of("[{block: residul}]", kBlocks), "did you mean 'residual'");
  CHECK_REFUSED(model_of("[{block: residual}]", kBlocks), "width is missing");
  CHECK_REFUSED(model_of("[{block: residual, with: {width: 2, depth: 3}}]", kBlocks), "depth");
  CHECK_REFUSED(model_of("[{block: residual, with: {width: 0}}]", kBlocks), "test.yaml:11");
  CHECK_REFUSED(model_of("[{block: pair, with: {width: 0}}]", kBlocks), "'pair_r_1_wide'");
  CHECK_REFUSED(model_of("[{block: endless}]", kBlocks), "no block uses itself");
  CHECK_REFUSED(model_of("[{block: any}]"), "model.blocks");
}

TEST_CASE("a wrong graph is refused with its line and the cause") {
  CHECK_REFUSED(model_of("[{type: relu, name: first}, {type: add, inputs: [input, frist]}]"),
                "did you mean 'first'");
  CHECK_REFUSED(model_of("[{type: add, name: a, inputs: [input, a]}]"), "earlier layer");
  CHECK_REFUSED(model_of("[{type: add}]"), "at least 2 inputs, not 1");
  CHECK_REFUSED(model_of("[{type: subtract, inputs: [input, input, input]}]"), "2 inputs, not 3");
  CHECK_REFUSED(model_of("[{type: dense, units: 3}, {type: add, inputs: [input, dense]}]"),
                "test.yaml:2: layers.1.inputs: the shapes [4] and [3] do not match");
  CHECK_REFUSED(model_of("[{type: dense, units: 3}, {reuse: dense}]"), "would need [3, 3]");
  CHECK_REFUSED(model_of("[{type: dense, units: 4}, {reuse: dense, units: 2}]"), "unknown key");
  CHECK_REFUSED(model_of("[{reuse: input}]"), "not a layer");
  CHECK_REFUSED(model_of("[{type: relu}]", "inputs: [{shape: [1]}, {shape: [1]}]"),
                "test.yaml:1: inputs.1: nothing reads 'input_1'");
  CHECK_REFUSED(model_of("[{type: relu}]", "input: {shape: [1]}\noutputs: [input]"),
                "an input cannot");
}

TEST_CASE("a wrong layer on pictures is refused with its line and the cause") {
  const auto on_pictures = [](const std::string& layer, const std::string& shape = "[6, 6, 4]") {
    return model_of("[{type: " + layer + "}]", "input: {shape: " + shape + "}");
  };
  const std::string conv = "conv2d, filters: 2, kernel_size: ";
  CHECK_REFUSED(on_pictures(conv + "3", "[28, 28]"), "shape [28, 28, 1]");
  CHECK_REFUSED(on_pictures(conv + "7"), "test.yaml:2: layers.0: a window that spans 7");
  CHECK_REFUSED(on_pictures(conv + "[3, 3, 3]"), "has 3 numbers");
  CHECK_REFUSED(on_pictures(conv + "3, padding: 1"), "[[top, bottom], [left, right]]");
  CHECK_REFUSED(on_pictures(conv + "3, padding: causal"), "same");
  CHECK_REFUSED(on_pictures(conv + "3, groups: 4"), "divides both");
  CHECK_REFUSED(on_pictures(conv + "3, stride: 2"), "did you mean 'strides'");
  CHECK_REFUSED(on_pictures(conv + "3, data_format: channels_first"), "permute");
  CHECK_REFUSED(on_pictures(conv + "16777216, padding: same"), "elements in a weight");
  CHECK_REFUSED(on_pictures("conv2d_transpose, filters: 1, kernel_size: 2, output_padding: 1"),
                "below the stride");
  CHECK_REFUSED(on_pictures("up_sampling2d, size: 16777216"), "outputs for a sample");
  CHECK_REFUSED(on_pictures("cropping2d, cropping: 3"), "nothing is left");
  CHECK_REFUSED(on_pictures("slice, start: 3, stop: 2"), "nothing lies");
  CHECK_REFUSED(on_pictures("reshape, target_shape: [-1, 5]"), "144 elements");
  CHECK_REFUSED(on_pictures("reshape, target_shape: [-1, -1]"), "one may be -1");
  CHECK_REFUSED(on_pictures("permute, dims: [1, 1, 2]"), "from 1 to 3");
  CHECK_REFUSED(on_pictures("group_normalization"), "32 groups do not divide the 4");
  CHECK_REFUSED(on_pictures("max_pooling2d}, {type: concatenate, inputs: [input, max_pooling2d]"),
                "crop or pad");
}

TEST_CASE("the shipped networks have their well-known sizes") {
  CHECK(shipped("lenet").parameters() == 61'706);
  CHECK(shipped("resnet50").parameters() == 25'636'712);
  CHECK(shipped("resnet50").flops_per_sample() / 2e9 == doctest::Approx(4.09).epsilon(0.001));
  CHECK(shipped("unet").parameters() == 31'030'658);
}

TEST_CASE("a convolution and its gradients are three contractions, with nothing unfolded") {
  const Graph graph =
      StepRecipe{
          .input = "[9, 9, 1]",
          .layers =
              "[{type: dense, units: 4}, {type: conv2d, filters: 5, kernel_size: 3, strides: 2}]"}
          .build()
          .graph;
  CHECK(std::ranges::count_if(graph.ops, [](const Op& op) {
          return op.layer == 1 && op.kind == Op::Kind::contract;
        }) == 3);
  for (const Tensor& tensor : graph.tensors) CHECK(tensor.shape.size() <= 4);
}

TEST_CASE("random models have every type of layer among them, and a step in each mode") {
  std::string all;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const std::string text = RandomModel(seed).text();
    CAPTURE(text);
    all += text;
    for (const Mode mode : {Mode::train, Mode::eval, Mode::predict}) {
      CHECK_NOTHROW(
          StepRecipe{.precision = "{policy: mixed_float16}", .mode = mode, .whole_model = text}
              .build());
    }
  }
  for (const std::string part : {"conv1d",       "conv2d,",       "groups: 2, filters",
                                 "_transpose",   "depthwise",     "separable",
                                 " max_pool",    " average_pool", "global_",
                                 "bilinear",     "zero_padding",  "cropping",
                                 "batch_norm",   "group_norm",    "slice",
                                 "permute",      "reshape",       "concatenate",
                                 "reuse",        "input_1",       "multi_head",
                                 "group_query",  "rotary",        "relative_pos",
                                 "layer_norm",   "rms_norm",      "type: embedding",
                                 "position_emb", "gated_feed",    "experts"}) {
    CHECK_MESSAGE(all.find(part) != std::string::npos, part);
  }
}

}  // namespace
}  // namespace wafersim
