#include "graph/import/hugging_face/config_classes.h"

#include <algorithm>
#include <string>

namespace wafersim {
namespace {

/// What BERT and ViT share.
Tree read_encoder(ConfigKeys& config, const char* family, double usual_dropout) {
  Tree keys{{"family", family},
            {"layers", config.size("num_hidden_layers", 12)},
            {"hidden", config.size("hidden_size", 768)},
            {"heads", config.size("num_attention_heads", 12)},
            {"ffn", config.size("intermediate_size", 3072)}};
  set_unless(keys, "activation", config.activation("hidden_act", "gelu"), "gelu");
  set_unless(keys, "epsilon", config.number("layer_norm_eps", 1e-12), 1e-12);
  const double dropout = config.number("hidden_dropout_prob", usual_dropout);
  set_unless(keys, "dropout", dropout, 0);
  set_unless(keys, "attention_dropout",
             config.number("attention_probs_dropout_prob", usual_dropout), dropout);
  return keys;
}

TransformerBody read_bert_config(ConfigKeys& config) {
  Tree keys = read_encoder(config, "bert", 0.1);
  const int64_t positions = config.size("max_position_embeddings", 512);
  keys["vocab"] = config.size("vocab_size", 30522);
  keys["positions"] = positions;
  set_unless(keys, "segments", config.size("type_vocab_size", 2), 2);
  set_unless(keys, "tie_embeddings", config.flag("tie_word_embeddings", true), true);
  config.one_of("position_embedding_type", "absolute");
  // Google's own files have these, and its code reads none.
  config.harmless({"directionality", "pooler_*"});
  return {keys, positions};
}

TransformerBody read_vit_config(ConfigKeys& config) {
  Tree keys = read_encoder(config, "vit", 0);
  read_image_sizes(config, keys);
  if (!config.flag("qkv_bias", true)) {
    keys.update({{"attention_bias", false}, {"attention_output_bias", true}});
  }
  set_unless(keys, "pooler_activation", config.activation("pooler_act", "tanh"), "tanh");
  config.insist_on_number("pooler_output_size", keys["hidden"]);
  config.harmless({"encoder_stride", "tie_word_embeddings"});
  return {keys};
}

struct GptDefaults {
  const char* family;
  int64_t layers;
  int64_t hidden;
  int64_t heads;
  int64_t vocab;
  double dropout;
  bool tied;
};

Tree read_gpt(ConfigKeys& config, const GptDefaults& usual) {
  const int64_t hidden = config.size({"hidden_size", "n_embd"}, usual.hidden);
  Tree keys{{"family", usual.family},
            {"layers", config.size({"num_hidden_layers", "n_layer"}, usual.layers)},
            {"hidden", hidden},
            {"heads", config.size({"num_attention_heads", "n_head"}, usual.heads)},
            {"ffn", config.size("n_inner", 4 * hidden)},
            {"vocab", config.size("vocab_size", usual.vocab)}};
  set_unless(keys, "activation", config.activation("activation_function", "gelu_new"),
             "gelu_approximate");
  set_unless(keys, "epsilon", config.number("layer_norm_epsilon", 1e-5), 1e-5);
  set_unless(keys, "tie_embeddings", config.flag("tie_word_embeddings", usual.tied), usual.tied);
  const double dropout = config.number("resid_pdrop", usual.dropout);
  set_unless(keys, "dropout", dropout, 0);
  set_unless(keys, "embedding_dropout", config.number("embd_pdrop", usual.dropout), dropout);
  set_unless(keys, "attention_dropout", config.number("attn_pdrop", usual.dropout), dropout);
  // The summary is a part of a head that is refused.
  config.harmless({"n_ctx", "summary_*", "reorder_and_upcast_attn"});
  return keys;
}

TransformerBody read_gpt2_config(ConfigKeys& config) {
  Tree keys = read_gpt(config, {"gpt2", 12, 768, 12, 50257, 0.1, true});
  const int64_t positions = config.size({"max_position_embeddings", "n_positions"}, 1024);
  keys["positions"] = positions;
  if (!config.flag("scale_attn_weights", true)) keys["attention_scale"] = 1;
  set_unless(keys, "scale_by_depth", config.flag("scale_attn_by_inverse_layer_idx", false), false);
  return {keys, positions};
}

TransformerBody read_gptj_config(ConfigKeys& config) {
  Tree keys = read_gpt(config, {"gptj", 28, 4096, 16, 50400, 0, false});
  const int64_t whole_head = keys["hidden"].get<int64_t>() / keys["heads"].get<int64_t>();
  keys["rotary"]["dims"] =
      config.size("rotary_dim", config.has_null("rotary_dim") ? whole_head : 64);
  config.insist({"rotary", "scale_attn_weights"}, true);
  return {keys, config.size({"max_position_embeddings", "n_positions"}, 2048), true};
}

struct T5Defaults {
  int64_t layers;
  int64_t heads;
  int64_t ffn;
  int64_t vocab;
  const char* feed_forward;
};

void read_t5_feed_forward(ConfigKeys& config, const char* usual, Tree& keys) {
  constexpr std::string_view kGated = "gated-";
  const std::string kind = config.word("feed_forward_proj", usual);
  const bool gated = kind.starts_with(kGated);
  const std::string name =
      kind == "gated-gelu" ? "gelu_new" : kind.substr(gated ? kGated.size() : 0);
  set_unless(keys, "gated", config.flag("is_gated_act", gated), false);
  set_unless(keys, "activation", config.activation("dense_act_fn", name), "relu");
}

TransformerBody read_t5(ConfigKeys& config, const T5Defaults& usual) {
  const int64_t layers = config.size({"num_hidden_layers", "num_layers"}, usual.layers);
  Tree keys{{"family", "t5"},
            {"layers", layers},
            {"decoder_layers", config.size("num_decoder_layers", layers)},
            {"hidden", config.size({"hidden_size", "d_model"}, 512)},
            {"heads", config.size({"num_attention_heads", "num_heads"}, usual.heads)},
            {"head_dim", config.size({"head_dim", "d_kv"}, 64)},
            {"ffn", config.size("d_ff", usual.ffn)},
            {"vocab", config.size("vocab_size", usual.vocab)}};
  read_t5_feed_forward(config, usual.feed_forward, keys);
  set_unless(keys, "epsilon", config.number("layer_norm_epsilon", 1e-6), 1e-6);
  set_unless(keys, "dropout", config.number("dropout_rate", 0.1), 0);
  set_unless(keys, "relative_positions",
             {{"buckets", config.size("relative_attention_num_buckets", 32)},
              {"max_distance", config.size("relative_attention_max_distance", 128)}},
             {{"buckets", 32}, {"max_distance", 128}});
  const bool tied = config.flag("tie_word_embeddings", true);
  keys["tie_embeddings"] = tied;
  if (!config.flag("scale_decoder_outputs", tied)) keys["lm_scale"] = 1;
  config.harmless({"is_encoder_decoder", "initializer_factor"});
  return {keys, config.size("n_positions", 512), true};
}

TransformerBody read_t5_config(ConfigKeys& config) {
  return read_t5(config, {6, 8, 2048, 32128, "relu"});
}

TransformerBody read_mt5_config(ConfigKeys& config) {
  TransformerBody body = read_t5(config, {8, 6, 1024, 250112, "gated-gelu"});
  body.keys["lm_scale"] = 1;
  return body;
}

constexpr ConfigClass kClasses[] = {
    {"bert", "bert", read_bert_config},
    {"gpt2", "gpt2", read_gpt2_config},
    {"gptj", "gptj", read_gptj_config},
    {"llama", "llama", read_llama_config},
    {"mistral", "mistral", read_mistral_config},
    {"mixtral", "mixtral", read_mixtral_config},
    {"mt5", "mt5", read_mt5_config},
    {"qwen2_moe", "qwen2moe", read_qwen2_moe_config},
    {"qwen2", "qwen2", read_qwen2_config},
    {"qwen3_moe", "qwen3moe", read_qwen3_moe_config},
    {"qwen3", "qwen3", read_qwen3_config},
    {"t5", "t5", read_t5_config},
    {"vit", "vit", read_vit_config},
};

}  // namespace

const ConfigClass* find_config_class(std::string_view model_type, std::string_view architecture) {
  const auto* found = std::ranges::find_if(kClasses, [&](const ConfigClass& type) {
    return model_type.empty() ? architecture.starts_with(type.stem) : type.model_type == model_type;
  });
  return found == std::end(kClasses) ? nullptr : found;
}

}  // namespace wafersim
