#include <doctest/doctest.h>

#include "tests/support/refusal.h"
#include "tests/support/steps.h"

namespace wafersim {
namespace {

Model transformer(const std::string& keys, int length = 0, bool timing_only = false) {
  ModelContext context{.timing_only = timing_only};
  if (length > 0) context.sequence_length = yaml(std::to_string(length));
  return read_model(yaml("transformer: {" + keys + "}"), context);
}

std::string tiny(const std::string& family, int layers = 2) {
  return "layers: " + std::to_string(layers) +
         ", hidden: 16, heads: 4, ffn: 24, vocab: 30, family: " + family;
}

StepGraph training_step(const Model& model) {
  return build_step_graph(model, read_precision(yaml("{}"), model, {"mixed_float16"}),
                          read_optimizer(yaml("adamw")), Mode::train, 3);
}

const std::string kTextModels[] = {"bert", "bert, head: classifier", "gpt2",
                                   "gptj", "llama, kv_heads: 2",     "llama, experts: 4",
                                   "t5"};

TEST_CASE("each family has the parameters of its published models") {
  const std::string base = "layers: 12, hidden: 768, heads: 12, ";
  const std::string large = "family: bert, layers: 24, hidden: 1024, heads: 16, vocab: 30522";
  const std::string llama = "family: llama, layers: 32, hidden: 4096, heads: 32, ";
  const std::string t5 =
      "family: t5, layers: 24, hidden: 4096, heads: 64, ffn: 10240, vocab: 32128, gated: true, "
      "tie_embeddings: false";
  const std::pair<std::string, int64_t> cases[] = {
      {base + "family: bert, vocab: 30522, head: pooler", 109'482'240},
      {base + "family: bert, vocab: 30522", 110'106'428},
      {large, 336'226'108},
      {base + "family: gpt2, vocab: 50257", 124'439'808},
      {base + "family: gpt2, vocab: 50257, positions: 2048", 125'226'240},
      {base + "family: vit, classes: 1000", 86'567'656},
      {"family: gptj, layers: 28, hidden: 4096, heads: 16, vocab: 50257", 6'049'711'185},
      {llama + "ffn: 11008, vocab: 32000", 6'738'415'616},
      {llama + "ffn: 14336, vocab: 128256, kv_heads: 8", 8'030'261'248},
      {llama + "ffn: 14336, vocab: 32000, kv_heads: 8, experts: 8", 46'702'792'704},
      {t5, 11'135'332'352},
      {t5 + ", decoder_layers: 0", 4'762'310'656},
  };
  for (const auto& [keys, parameters] : cases) {
    CHECK(transformer(keys).parameters() == parameters);
  }
}

TEST_CASE("a transformer's flops are those of the products in its step") {
  for (const std::string family : {"bert", "gpt2", "gptj", "llama, kv_heads: 2", "t5", "vit"}) {
    const Model model = transformer(tiny(family), 10);
    const StepGraph step = build_step_graph(model, {}, {}, Mode::predict, 1);
    int64_t flops = 0;
    for (const Op& op : step.graph.ops) {
      // A normalization's sum of squares has one tensor for both factors.
      const bool counts = op.kind == Op::Kind::contract && op.inputs[0] != op.inputs[1];
      if (counts) flops += 2 * element_count(op.space);
    }
    CHECK(model.flops_per_sample() == flops);
  }
}

TEST_CASE("pretraining predicts 15% of the positions") {
  const Model model = transformer(tiny("bert"), 128);
  CHECK(model.shape_of(model.outputs.at(0)) == Shape{20, 30});
  CHECK(model.shape_of(model.outputs.at(1)) == Shape{2});
}

TEST_CASE("experts drop nothing unless only time is asked for") {
  const auto capacity = [](const std::string& more, bool timing_only) {
    const Model model = transformer(tiny("llama, experts: 8" + more), 64, timing_only);
    return std::ranges::max(model.layers, {}, &Layer::expert_capacity).expert_capacity;
  };
  CHECK(capacity("", false) == 64);
  CHECK(capacity("", true) == 16);
  CHECK(capacity(", capacity_factor: 1.25", false) == 20);
  CHECK(capacity(", capacity_factor: 100", true) == 64);
}

TEST_CASE("a step of a text model reshapes nothing, and no sample depends on another") {
  for (const std::string& family : kTextModels) {
    CAPTURE(family);
    const Graph graph = training_step(transformer(tiny(family), 10)).graph;
    std::vector<bool> from_batch_sum(graph.tensors.size());
    for (const Op& op : graph.ops) {
      const Tensor& output = graph.tensors[op.output.tensor];
      const bool summed = std::ranges::any_of(op.inputs, [&](const Access& input) {
        return from_batch_sum[input.tensor] ||
               (graph.tensors[input.tensor].batched && !output.batched);
      });
      from_batch_sum[op.output.tensor] = summed;
      REQUIRE_FALSE((summed && output.batched));
      REQUIRE(op.kind != Op::Kind::reshape);
    }
  }
}

TEST_CASE("each further block adds the same number of ops") {
  for (const std::string& family : kTextModels) {
    const auto ops = [&](int layers) {
      return training_step(transformer(tiny(family, layers), 10)).graph.ops.size();
    };
    CHECK(ops(12) - ops(2) == 10 * (ops(3) - ops(2)));
  }
}

TEST_CASE("a transformer that makes no sense is refused") {
  const std::pair<std::string, std::string> cases[] = {
      {tiny("gpt"), "gpt2"},
      {tiny("gpt2, head: pretraining"), "only bert"},
      {tiny("vit, head: lm"), "predicts no tokens"},
      {tiny("gpt2, positions: 9"), "9 positions for 10 tokens"},
      {tiny("gpt2, rotary: true"), "rotary"},
      {tiny("gpt2, dropout: 1"), "drops everything"},
      {tiny("llama, kv_heads: 3"), "use a divisor of 4"},
      {tiny("llama, head_dim: 5"), "5 is odd"},
      {tiny("llama, experts: 2, experts_per_token: 3"), "experts_per_token"},
      {tiny("llama, rotary: {original_positions: 8, low_freq_factor: 4}"), "not above"},
      {tiny("t5, relative_positions: {max_distance: 16}"), "raise it above 16"},
      {tiny("vit, image_size: 30"), "do not tile"},
      {tiny("vit, image_size: 32"), "make 5 tokens"},
      {"family: gpt2, layers: 1, hidden: 10, heads: 4, vocab: 9", "do not divide"},
      {"family: llama, layers: 1, hidden: 16777216, heads: 2, ffn: 16777216, vocab: 9", "limit"},
      {"family: gpt2, layers: 100000, hidden: 1, heads: 1, vocab: 9", "out of range"},
  };
  for (const auto& each : cases) CHECK_REFUSED(transformer(each.first, 10), each.second.c_str());
  CHECK_REFUSED(read_model(yaml("transformer: {" + tiny("gpt2") + "}\nloss: mean_squared_error")),
                "test.yaml:2: loss: a transformer brings its own");
}

TEST_CASE("a transformer's layer that does not suit its inputs is refused") {
  const std::string heads = "type: multi_head_attention, num_heads: 2, key_dim: 4, ";
  const std::pair<std::string, std::string> cases[] = {
      {heads + "inputs: [flat]", "[tokens, width], not [5]"},
      {heads + "inputs: [a, a, b]", "5 values for 7 keys"},
      {heads + "inputs: [a, a, a, a]", "at most 3 inputs"},
      {heads + "inputs: [a], use_attention_mask: true", "at least 2 inputs"},
      {heads + "inputs: [a, b, flat], use_attention_mask: true", "not [7] or [5, 7]"},
      {heads + "kernel_regularizer: l1_l2", "has no factors"},
      {"type: embedding, input_dim: 4, output_dim: 2, mask_zero: true", "use_attention_mask"},
      {"type: position_embedding, sequence_length: 4", "4 positions for 5 tokens"},
      {"type: tied_dense, units: 4, embedding: a", "no earlier layer"},
      {"type: layer_normalization, axis: [2, -1]", "repeats an axis"},
      {"type: rms_normalization, axis: 0", "across the batch"},
      {"type: mixture_of_experts, num_experts: 2, units: 2, capacity_factor: 0", "no tokens"},
  };
  const std::string inputs =
      "inputs: [{name: a, shape: [5, 6]}, {name: b, shape: [7, 6]}, {name: flat, shape: [5]}]\n";
  for (const auto& each : cases) {
    CHECK_REFUSED(read_model(yaml(inputs + "layers: [{" + each.first + "}]")), each.second.c_str());
  }
}

TEST_CASE("gradients are clipped in one way at most") {
  CHECK_REFUSED(read_optimizer(yaml("{type: sgd, clipnorm: 1, clipvalue: 1}")), "keep one");
  CHECK_REFUSED(read_optimizer(yaml("{type: sgd, global_clipnorm: 0}")), "no gradient");
}

}  // namespace
}  // namespace wafersim
