#include "graph/import/model_zoo/blocks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "graph/limits.h"

namespace wafersim {
namespace {

/// The lines of the vocabularies that the Model Zoo names, by a part of their paths.
constexpr std::pair<std::string_view, int64_t> kVocabularies[] = {
    {"pubmed_abstracts_only", 28895},
    {"uncased", 30522},
    {"cased", 28996},
    {"vocab.bpe.32000", 36550},
};

constexpr std::pair<std::string_view, const char*> kGates[] = {
    {"swiglu", "silu"}, {"geglu", "gelu"}, {"reglu", "relu"}, {"liglu", "linear"}};

}  // namespace

ZooTransformer::ZooTransformer(ZooParams& params, const FamilyDefaults& family)
    : keys{{"family", family.name}}, params_(params), model_(params.model), family_(family) {}

void ZooTransformer::read_sizes(const Names& layers) {
  keys["layers"] = model_.size(layers);
  keys["hidden"] = model_.size({"hidden_size", "d_model"});
  keys["heads"] = model_.size("num_heads");
  keys["ffn"] = model_.size({"filter_size", "d_ff"});
  const int64_t heads = keys["heads"];
  const int64_t inner = model_.size("attention_inner_dim", keys["hidden"]);
  if (const int64_t width = model_.size("d_kv", inner / heads); width * heads != keys["hidden"]) {
    if (model_.has({"attention_inner_dim", "d_kv"})) keys["head_dim"] = width;
  }
}

int64_t ZooTransformer::head_width() const {
  return keys.value("head_dim", keys["hidden"].get<int64_t>() / keys["heads"].get<int64_t>());
}

void ZooTransformer::read_vocabulary(const Names& size_key, int64_t usual) {
  const std::string path = params_.input.word({"vocab_file", "src_vocab_file"}, "");
  if (!model_.has(size_key) && !params_.input.has(size_key)) {
    const auto* known = std::ranges::find_if(kVocabularies, [&](const auto& entry) {
      return path.find(entry.first) != std::string::npos;
    });
    if (known != std::end(kVocabularies)) usual = known->second;
    params_.report().assume(fmt::format(
        "a vocabulary of {}, as in the Model Zoo: there is no {}, and no other file is opened",
        usual, size_key.front()));
  }
  const int64_t words = model_.size(size_key, params_.input.size(size_key, usual));
  const auto own_extra = model_.find("extra_ids");
  const auto data_extra = params_.input.find("extra_ids");
  const auto& extra = own_extra ? own_extra : data_extra;
  keys["vocab"] = words + (extra ? extra->integer(0, kMaxUnits) : 0);
  if (model_.size("tgt_vocab_size", words) != words) model_.refuse("tgt_vocab_size");
}

void ZooTransformer::read_norm(std::string_view usual, double usual_epsilon) {
  if (model_.has({"use_rms_norm", "use_t5_layer_norm"})) usual = "layernorm";
  if (model_.flag({"use_rms_norm", "use_t5_layer_norm"}, false)) usual = "rmsnorm";
  if (model_.flag("use_biasless_norm", false)) usual = "biasless-layernorm";
  const std::string kind =
      model_.one_of("norm_type", {usual, "layernorm", "rmsnorm", "biasless-layernorm"});
  set_unless(keys, "norm", kind == "rmsnorm" ? "rms" : "layer", family_.rms ? "rms" : "layer");
  set_unless(keys, "norm_bias", kind != "biasless-layernorm", true);
  set_unless(keys, "epsilon", model_.number("layer_norm_epsilon", usual_epsilon), family_.epsilon);
}

void ZooTransformer::read_attention(bool usual_bias) {
  const bool bias = model_.flag("use_projection_bias_in_attention", usual_bias);
  set_unless(keys, "attention_bias", bias, family_.attention_bias);
  set_unless(keys, "attention_output_bias", model_.flag("use_ffn_bias_in_attention", usual_bias),
             bias);

  ConfigKeys extra = model_.section("extra_attention_params");
  const std::string module =
      model_.one_of("attention_module", {"aiayn_attention", "multiquery_attention"});
  if (module == "multiquery_attention") keys["kv_heads"] = extra.size("num_kv_groups", 1);
  extra.harmless("attention_kernel");
  extra.refuse_rest();

  if (const auto window =
          model_.find({"attention_sliding_window_length", "sliding_window_length"})) {
    keys["sliding_window"] = window->integer(1, kMaxUnits);
  }
  if (model_.has("attention_logit_softcapping")) {
    keys["score_cap"] = model_.number("attention_logit_softcapping", 0);
  }
  if (!model_.flag("attention_softmax_fp32", true)) {
    params_.report().assume("softmax in float32, whatever attention_softmax_fp32 says");
  }
  model_.harmless("attention_kernel");
}

void ZooTransformer::read_feed_forward(const Names& activation, std::string_view usual,
                                       bool usual_bias) {
  const std::string name = model_.word(activation, usual);
  const auto* gate =
      std::ranges::find(kGates, name, &std::pair<std::string_view, const char*>::first);
  const bool gated = gate != std::end(kGates);
  set_unless(keys, "gated", gated, family_.gated);
  set_unless(keys, "activation", gated ? gate->second : model_.activation(activation, usual),
             family_.activation);
  set_unless(keys, "ffn_bias", model_.flag("use_ffn_bias", usual_bias), family_.ffn_bias);
}

void ZooTransformer::read_dropout(const Names& key, double usual,
                                  std::optional<double> of_embeddings) {
  const double rate = model_.number(key, usual);
  set_unless(keys, "dropout", rate, 0);
  set_unless(keys, "embedding_dropout",
             model_.number({"embedding_dropout_rate", "embd_pdrop"}, of_embeddings.value_or(rate)),
             rate);
  set_unless(keys, "attention_dropout", model_.number("attention_dropout_rate", rate), rate);
}

void ZooTransformer::read_positions(std::string_view usual, int64_t usual_positions) {
  const Names length_key{"max_sequence_length", "src_max_sequence_length"};
  const int64_t of_data = params_.input.size(length_key, usual_positions);
  const int64_t positions =
      model_.size({"max_position_embeddings", "src_max_position_embeddings"}, of_data);
  const bool given = params_.input.has(length_key);
  length = params_.sequence_length.value_or(given ? of_data : positions);
  if (!given && !params_.sequence_length) {
    params_.report().assume(fmt::format("samples of {} tokens, the model's longest", length));
  }

  std::string kind =
      model_.one_of("position_embedding_type",
                    {usual, "learned", "learned_absolute", "fixed", "rotary", "relative", "alibi"});
  if (kind == "learned_absolute") kind = "learned";
  if (kind == "fixed") kind = "sinusoidal";
  if (!model_.flag({"use_position_embedding", "use_position_embeddings"}, true)) kind = "none";
  set_unless(keys, "position_type", kind, family_.positions);

  if (kind == "learned") keys["positions"] = positions;
  if (kind == "rotary") read_rotary();
  if (kind == "alibi") model_.insist("alibi_trainable_slopes", false);
  const int64_t buckets =
      model_.size({"num_relative_attention_buckets", "relative_attention_num_buckets"}, 32);
  if (kind == "relative" && buckets != 32) keys["relative_positions"]["buckets"] = buckets;
  model_.harmless({"alibi_*", "rotary_dim", "rope_theta", "fold_rope_consts"});
  model_.leave_out("pos_scaling_*");
}

void ZooTransformer::read_rotary() {
  Tree rotary{{"dims", model_.size("rotary_dim", head_width() / 4)}, {"interleaved", true}};
  set_unless(rotary, "base", model_.number("rope_theta", 10'000), 10'000);
  set_unless(rotary, "factor", model_.number("pos_scaling_factor", 1), 1);
  const std::string rule = model_.one_of("pos_scaling_type", {"linear", "llama3", "yarn"});
  ConfigKeys extra = model_.section("pos_scaling_extra_args");
  if (rule != "linear") {
    const bool yarn = rule == "yarn";
    rotary["original_positions"] = extra.size("original_max_position_embeddings");
    set_unless(rotary, "yarn", yarn, false);
    set_unless(rotary, "low_freq_factor", extra.number({"low_freq_factor", "beta_slow"}, 1), 1);
    const double fast = yarn ? 32 : 4;
    set_unless(rotary, "high_freq_factor", extra.number({"high_freq_factor", "beta_fast"}, fast),
               fast);
    if (yarn) params_.report().left_out.emplace_back("YaRN's scale of the scores");
  }
  extra.leave_out("*");
  keys["rotary"] = rotary;
}

void ZooTransformer::read_scales() {
  const auto width = static_cast<double>(head_width());
  const bool is_mup = model_.has("mup_base_hidden_size");
  const double growth =
      keys["hidden"].get<double>() / model_.number("mup_base_hidden_size", keys["hidden"]);

  double scale = model_.number("attention_logits_alpha", 1);
  if (model_.one_of("attention_type", {"scaled_dot_product", "dot_product"}) != "dot_product") {
    scale /= model_.flag("scale_qk_dot_by_d", is_mup) ? width : std::sqrt(width);
  }
  set_unless(keys, "attention_scale", scale, 1 / std::sqrt(width));
  set_unless(keys, "scale_by_depth",
             model_.flag({"scale_qk_dot_by_layer_idx", "scale_by_layer_index"}, false), false);
  set_unless(keys, "embedding_scale", model_.number("embeddings_scale", 1), 1);

  const double shrink = model_.flag("scale_output_logits_by_d", true) ? growth : std::sqrt(growth);
  const double alpha = model_.number("output_logits_alpha", 1);
  set_unless(keys, "lm_scale", model_.number("output_logits_scale", is_mup ? alpha / shrink : 1),
             1);
  model_.harmless("scale_qk_dot_by_d");
}

Tree ZooTransformer::finish() && {
  set_unless(keys, "initializer_range", model_.number("initializer_range", 0.02), 0.02);
  if (model_.flag({"use_vsl", "enable_vts"}, false)) {
    params_.report().assume(
        "every sample has the full length, so none is cut short at its padding");
  }
  model_.leave_out({"*initializer*", "mup_base_*", "lr_adjustment_groups",
                    "scale_glu_initialization", "label_smoothing"});
  // These make the zoo's sum over tokens a mean, which wafersim's loss is already.
  model_.harmless({"*loss_weight", "*loss_scaling", "use_cache", "*_token_id"});
  Tree workload{{"model", {{"transformer", std::move(keys)}}}};
  if (length > 0) workload["data"]["sequence_length"] = length;
  return workload;
}

}  // namespace wafersim
