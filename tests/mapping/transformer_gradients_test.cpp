#include "graph/layers/activations.h"
#include "graph/ops/lookup.h"
#include "graph/ops/normalize.h"
#include "tests/mapping/slopes.h"

namespace wafersim {
namespace {

using ops::Value;

TEST_CASE("a gather and a scatter are each other's gradient") {
  // 0, 0, 1, 1, and then 2, which is out of range.
  const auto indices = [](const Value& like) {
    const Value place = index(*like.builder, {5}, 0);
    return less(1, place) + less(3, place);
  };
  Differentiated([&](auto a, auto) { return gather(a, indices(a)); }, {2, 3}, {}).check();
  Differentiated([&](auto a, auto) { return scatter(a, indices(a), 2); }, {5, 3}, {}).check();
}

TEST_CASE("each of a transformer's layers has the right gradients") {
  // Softmax ignores a bias of the keys, so that would have no gradient to check.
  const std::string heads = "multi_head_attention, num_heads: 2, key_dim: 4, use_bias: false";
  const std::string groups =
      "group_query_attention, num_query_heads: 4, num_key_value_heads: 2, head_dim: 2";
  for (const std::string& layer : std::vector<std::string>{
           "layer_normalization",
           "rms_normalization, axis: [1, 2], scale_regularizer: {type: l1_l2, l1: 0.1, l2: 0.1}",
           "position_embedding, sequence_length: 5",
           "gated_feed_forward, units: 3, use_bias: true, dropout: 0.2",
           "mixture_of_experts, num_experts: 2, units: 3, balance_loss: 0.1",
           heads + ", use_causal_mask: true, dropout: 0.25",
           heads + ", rotary: {dims: 2}, relative_positions: true",
           groups + ", rotary: {interleaved: true}, sliding_window: 2",
       }) {
    check_model({.input = "[4, 3]",
                 .layers = "[{type: dense, units: 4}, {type: " + layer +
                           "}, {type: dense, units: 2, kernel_initializer: he_normal}]",
                 .loss = "mean_squared_error",
                 .batch = 2});
  }
}

TEST_CASE("statistics of 16-bit values neither overflow nor cancel") {
  const auto normalized = [](auto a, auto) { return normalize(a, {.kept = {0}}, kFloat32); };
  Differentiated function(normalized, {2, 2}, {}, kFloat16);
  function.runner->values[0] = {-6e4, 6e4, 1002, 1000};
  function.runner->values[function.seed].assign(4, 1);
  CHECK(function.runner->run()[function.result] == std::vector<float>{-1, 1, 1, -1});
}

StepRecipe tiny_model(const std::string& family, const std::string& policy) {
  return {.precision = "{policy: " + policy + "}",
          .batch = 2,
          .whole_model =
              "transformer: {layers: 2, hidden: 16, heads: 2, ffn: 24, vocab: 40, "
              "initializer_range: 0.2, family: " +
              family + "}",
          .sequence_length = 12};
}

const std::string kFamilies[] = {"bert", "gpt2", "gptj", "llama, kv_heads: 1", "t5"};

TEST_CASE("in mixed precision a transformer's gradients are near those in float32") {
  for (const std::string& family : kFamilies) {
    CAPTURE(family);
    const auto changes = [&](const std::string& policy) {
      const StepRunner runner(tiny_model(family, policy));
      const TensorValues after = runner.run();
      std::vector<float> all;
      for (const auto& variable : runner.step.variables) {
        std::ranges::transform(after[variable.tensor], runner.values[variable.tensor],
                               std::back_inserter(all), std::minus());
      }
      return all;
    };
    const std::vector<float> exact = changes("float32");
    std::vector<float> error = changes("mixed_float16");
    std::ranges::transform(error, exact, error.begin(), std::minus());
    const auto norm = [](const std::vector<float>& x) {
      return std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0));
    };
    CHECK(norm(error) > 0);
    CHECK(norm(error) < 0.01 * norm(exact));
  }
}

TEST_CASE("in mixed precision only the loss keeps a large float32 tensor for the backward pass") {
  for (const std::string& family : kFamilies) {
    const StepRecipe recipe = tiny_model(family, "mixed_float16");
    const Dataflow dataflow = lower_to_primitives(recipe.build().graph);
    const int64_t tokens = recipe.batch * *recipe.sequence_length;
    for (const Primitive& primitive : dataflow.primitives) {
      if (dataflow.tensors[primitive.outputs[0].tensor].kind != MemoryKind::gradients) continue;
      if (dataflow.layers[primitive.layer] == kLossLayer) continue;
      for (const Access& input : primitive.inputs) {
        const Tensor& tensor = dataflow.tensors[input.tensor];
        if (tensor.kind != MemoryKind::activations || !tensor.batched) continue;
        CAPTURE(tensor.name);
        REQUIRE((tensor.format == kFloat16 || element_count(tensor.shape) <= tokens));
      }
    }
  }
}

}  // namespace
}  // namespace wafersim
