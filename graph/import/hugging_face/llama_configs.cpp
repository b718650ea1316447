#include <algorithm>
#include <cmath>

#include "graph/import/hugging_face/config_classes.h"
#include "graph/limits.h"
#include "graph/portable_math.h"

namespace wafersim {
namespace {

struct LlamaDefaults {
  int64_t layers = 32;
  int64_t hidden = 4096;
  int64_t ffn = 11008;
  int64_t vocab = 32000;
  int64_t key_value_heads = 0;  ///< 0 for as many as there are of queries.
  int64_t head_dim = 0;         ///< 0 for an even share of the width.
  int64_t positions = 2048;
  double epsilon = 1e-6;
  double base = 10'000;
  int64_t heads = 32;
};

/// YaRN also scales queries and keys, which comes to a scale of their scores.
void read_yarn(ConfigKeys& rope, double factor, int64_t head_dim, Tree& keys) {
  Tree& rotary = keys["rotary"];
  rotary["yarn"] = true;
  set_unless(rotary, "low_freq_factor", rope.number("beta_slow", 1), 1);
  set_unless(rotary, "high_freq_factor", rope.number("beta_fast", 32), 32);
  rope.insist("truncate", true);
  rope.harmless("finetuned");
  const double gain = rope.number("attention_factor", 1 + 0.1 * logarithm(std::max(factor, 1.0)));
  keys["attention_scale"] = gain * gain / std::sqrt(static_cast<double>(head_dim));
}

void read_rope(ConfigKeys& config, double usual_base, int64_t head_dim, TransformerBody& body) {
  ConfigKeys rope = config.section({"rope_scaling", "rope_parameters"});
  Tree& rotary = body.keys["rotary"];
  rotary["base"] = rope.number("rope_theta", config.number("rope_theta", usual_base));
  for (ConfigKeys* map : {&config, &rope}) map->insist_on_number("partial_rotary_factor", 1);

  const std::string type =
      rope.one_of({"rope_type", "type"}, {"default", "dynamic", "linear", "llama3", "yarn"});
  const double factor = rope.number("factor", 1);
  const int64_t original = rope.size("original_max_position_embeddings", body.positions);
  // Dynamic scaling changes nothing up to the length that the model was made for.
  body.may_be_longer = type != "dynamic";
  if (type != "default" && type != "dynamic") rotary["factor"] = factor;
  if (type == "llama3" || type == "yarn") rotary["original_positions"] = original;
  if (type == "llama3") {
    set_unless(rotary, "low_freq_factor", rope.number("low_freq_factor", 1), 1);
    set_unless(rotary, "high_freq_factor", rope.number("high_freq_factor", 4), 4);
  }
  if (type == "yarn") read_yarn(rope, factor, head_dim, body.keys);
  rope.refuse_rest();
}

TransformerBody read_decoder(ConfigKeys& config, const LlamaDefaults& usual) {
  const int64_t hidden = config.size("hidden_size", usual.hidden);
  const int64_t heads = config.size("num_attention_heads", usual.heads);
  TransformerBody body{{{"family", "llama"},
                        {"layers", config.size("num_hidden_layers", usual.layers)},
                        {"hidden", hidden},
                        {"heads", heads},
                        {"ffn", config.size("intermediate_size", usual.ffn)},
                        {"vocab", config.size("vocab_size", usual.vocab)}},
                       config.size("max_position_embeddings", usual.positions)};
  Tree& keys = body.keys;
  const bool ungrouped = usual.key_value_heads == 0 || config.has_null("num_key_value_heads");
  set_unless(keys, "kv_heads",
             config.size("num_key_value_heads", ungrouped ? heads : usual.key_value_heads), heads);
  const int64_t head_dim =
      config.size("head_dim", usual.head_dim > 0 ? usual.head_dim : hidden / heads);
  if (head_dim * heads != hidden) keys["head_dim"] = head_dim;
  set_unless(keys, "activation", config.activation("hidden_act", "silu"), "silu");
  set_unless(keys, "epsilon", config.number("rms_norm_eps", usual.epsilon), 1e-6);
  set_unless(keys, "tie_embeddings", config.flag("tie_word_embeddings", false), false);
  set_unless(keys, "attention_dropout", config.number("attention_dropout", 0), 0);
  read_rope(config, usual.base, head_dim, body);
  config.harmless("pretraining_tp");
  return body;
}

/// Null means none, also where the class has one by default.
void read_window(ConfigKeys& config, bool by_default, Tree& keys) {
  if (config.has("sliding_window") || (by_default && !config.has_null("sliding_window"))) {
    keys["sliding_window"] = config.size("sliding_window", 4096);
  }
}

/// Qwen's first blocks see all tokens, unless the file lists each block's kind.
void read_qwen_window(ConfigKeys& config, Tree& keys) {
  if (config.flag("use_sliding_window", false)) read_window(config, /*by_default=*/true, keys);
  const auto kinds = config.find("layer_types");
  const auto first_windowed = config.find("max_window_layers");
  config.harmless({"sliding_window", "use_mrope"});
  if (!keys.contains("sliding_window")) return;

  constexpr std::string_view kKinds[] = {"full_attention", "sliding_attention"};
  const std::vector<Setting> listed = kinds ? kinds->items() : std::vector<Setting>();
  const int64_t full = first_windowed ? first_windowed->integer(0, kMaxUnits) : 28;
  for (int64_t block = 0; block < std::min(keys["layers"].get<int64_t>(), kMaxLayers); ++block) {
    if (block < std::ssize(listed) ? listed[block].choice(kKinds) == 0 : block < full) {
      keys["full_attention_blocks"].push_back(block);
    }
  }
}

void read_experts(ConfigKeys& config, int64_t usual_count, int64_t usual_choices, Tree& keys) {
  keys["experts"] = config.size({"num_local_experts", "num_experts"}, usual_count);
  keys["experts_per_token"] = config.size("num_experts_per_tok", usual_choices);
  // `transformers` takes one term for all the blocks, and wafersim one for each.
  const double weight = config.number("router_aux_loss_coef", 0.001);
  if (config.flag("output_router_logits", false)) {
    keys["balance_loss"] = weight / keys["layers"].get<double>();
    config.report().assume("the experts' balance is a term of each block and sample, not of all");
  }
  if (config.number("router_jitter_noise", 0) > 0) {
    config.report().left_out.emplace_back("router_jitter_noise");
  }
}

void read_qwen_experts(ConfigKeys& config, int64_t usual_count, int64_t usual_choices, Tree& keys) {
  read_experts(config, usual_count, usual_choices, keys);
  set_unless(keys, "normalize_gates", config.flag("norm_topk_prob", false), true);
  config.insist_on_number("decoder_sparse_step", 1);
  config.refuse("mlp_only_layers");
  config.harmless({"sliding_window", "max_window_layers"});
}

void read_qwen3_attention(ConfigKeys& config, Tree& keys) {
  keys["head_norm"] = true;
  set_unless(keys, "attention_bias", config.flag("attention_bias", false), false);
}

constexpr LlamaDefaults kMistral{.ffn = 14336, .key_value_heads = 8, .positions = 131'072};
constexpr LlamaDefaults kQwen{
    .ffn = 22016, .vocab = 151'936, .key_value_heads = 32, .positions = 32768};

}  // namespace

TransformerBody read_llama_config(ConfigKeys& config) {
  TransformerBody body = read_decoder(config, {});
  set_unless(body.keys, "attention_bias", config.flag("attention_bias", false), false);
  set_unless(body.keys, "ffn_bias", config.flag("mlp_bias", false), false);
  return body;
}

TransformerBody read_mistral_config(ConfigKeys& config) {
  TransformerBody body = read_decoder(config, kMistral);
  read_window(config, /*by_default=*/true, body.keys);
  config.refuse("layer_types");
  return body;
}

TransformerBody read_mixtral_config(ConfigKeys& config) {
  LlamaDefaults usual = kMistral;
  usual.epsilon = 1e-5;
  usual.base = 1e6;
  TransformerBody body = read_decoder(config, usual);
  read_window(config, /*by_default=*/false, body.keys);
  read_experts(config, 8, 2, body.keys);
  return body;
}

TransformerBody read_qwen2_config(ConfigKeys& config) {
  TransformerBody body = read_decoder(config, kQwen);
  body.keys.update({{"attention_bias", true}, {"attention_output_bias", false}});
  read_qwen_window(config, body.keys);
  return body;
}

TransformerBody read_qwen2_moe_config(ConfigKeys& config) {
  TransformerBody body = read_decoder(config, {.layers = 24,
                                               .hidden = 2048,
                                               .vocab = kQwen.vocab,
                                               .key_value_heads = 16,
                                               .positions = 32768,
                                               .heads = 16});
  if (config.flag("qkv_bias", true)) {
    body.keys.update({{"attention_bias", true}, {"attention_output_bias", false}});
  }
  config.insist("use_sliding_window", false);
  config.harmless("layer_types");
  body.keys["ffn"] = config.size("moe_intermediate_size", 1408);
  read_qwen_experts(config, 60, 4, body.keys);
  body.keys["shared_units"] = config.size("shared_expert_intermediate_size", 5632);
  return body;
}

TransformerBody read_qwen3_config(ConfigKeys& config) {
  LlamaDefaults usual = kQwen;
  usual.head_dim = 128;
  TransformerBody body = read_decoder(config, usual);
  read_qwen3_attention(config, body.keys);
  read_qwen_window(config, body.keys);
  return body;
}

TransformerBody read_qwen3_moe_config(ConfigKeys& config) {
  TransformerBody body = read_decoder(config, {.layers = 24,
                                               .hidden = 2048,
                                               .vocab = kQwen.vocab,
                                               .key_value_heads = 4,
                                               .positions = 32768});
  read_qwen3_attention(config, body.keys);
  if (config.flag("use_sliding_window", false)) read_window(config, /*by_default=*/true, body.keys);
  body.keys["ffn"] = config.size("moe_intermediate_size", 768);
  read_qwen_experts(config, 128, 8, body.keys);
  return body;
}

}  // namespace wafersim
