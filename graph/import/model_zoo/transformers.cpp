#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "graph/import/model_zoo/blocks.h"
#include "graph/import/model_zoo/params.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

constexpr FamilyDefaults kBert{"bert", "gelu", 1e-12};
constexpr FamilyDefaults kVit{"vit", "gelu", 1e-12};
constexpr FamilyDefaults kGpt2{"gpt2", "gelu_approximate", 1e-5};
constexpr FamilyDefaults kGptJ{"gptj", "gelu_approximate", 1e-5, "rotary", false, false, false};
constexpr FamilyDefaults kLlama{"llama", "silu", 1e-6, "rotary", true, true, false, false};
constexpr FamilyDefaults kT5{"t5", "relu", 1e-6, "relative", true, false, false, false};
constexpr int64_t kGptVocabulary = 50257;

void read_experts(ConfigKeys& model, Tree& keys) {
  ConfigKeys moe = model.section({"moe", "moe_params"});
  if (const auto count = moe.find("num_experts"); !count || count->integer(0, kMaxUnits) < 2)
    return;
  keys["experts"] = moe.size("num_experts");
  keys["experts_per_token"] = moe.size("top_k", 1);
  set_unless(keys, "normalize_gates", moe.flag("expert_weighting_normalization", true), true);
  set_unless(keys, "balance_loss",
             moe.number("load_balancing_loss_coef", 0) / keys["layers"].get<double>(), 0);
  moe.one_of("routing_algorithm", "learned");
  moe.one_of("router_selection_nonlinearity", "softmax");
  moe.one_of("expert_weighting_nonlinearity", "softmax");
  moe.insist({"router_use_bias", "probability_before_ffn"}, false);
  moe.insist_on_number("num_shared_experts", 0);
  moe.leave_out({"null_expert_bias", "gate_initializer"});
  moe.harmless({"router_fp32", "moe_implementation", "sinkhorn_n_iters"});
  moe.refuse_rest();
}

void read_alternating_window(ConfigKeys& model, Tree& keys) {
  const std::string pattern = model.one_of("sliding_window_every_other_decoder_layer_pattern",
                                           {"full_attention_first", "sliding_window_first"});
  if (!model.flag("sliding_window_every_other_decoder_layer", false)) return;
  const int64_t blocks = std::min(keys["layers"].get<int64_t>(), kMaxLayers);
  for (int64_t block = pattern == "full_attention_first" ? 0 : 1; block < blocks; block += 2) {
    keys["full_attention_blocks"].push_back(block);
  }
}

/// What the zoo's two kinds of decoder share.
Tree finish_decoder(ConfigKeys& model, ZooTransformer&& decoder, bool family_has_bias,
                    bool family_ties) {
  Tree& keys = decoder.keys;
  decoder.read_vocabulary("vocab_size", kGptVocabulary);
  decoder.read_norm("layernorm");
  decoder.read_attention(/*usual_bias=*/true);
  decoder.read_scales();
  read_experts(model, keys);
  set_unless(keys, "tie_embeddings", model.flag("share_embedding_weights", true), family_ties);
  set_unless(keys, "lm_bias", model.flag("use_bias_in_output", false), family_has_bias);
  if (model.has("final_logit_softcapping")) {
    keys["logit_cap"] = model.number("final_logit_softcapping", 0);
  }
  model.insist("norm_first", true);
  return std::move(decoder).finish();
}

void read_pretraining_head(ZooParams& params, ZooTransformer& bert) {
  ConfigKeys& model = params.model;
  Tree& keys = bert.keys;
  const bool next_sentence = !model.flag("disable_nsp", false);
  set_unless(keys, "next_sentence", next_sentence, true);
  const bool has_segments =
      model.flag("use_segment_embedding", next_sentence || model.has("num_segments"));
  set_unless(keys, "segments", has_segments ? model.size("num_segments", 2) : 0, 2);
  if (params.input.has("max_predictions_per_seq")) {
    keys["predictions"] = std::min(params.input.size("max_predictions_per_seq"), bert.length);
  }
  set_unless(keys, "tie_embeddings", model.flag("share_embedding_weights", true), true);
  set_unless(keys, "lm_bias", model.flag("use_output_bias_in_mlm", true), true);
  model.insist("use_ffn_bias_in_mlm", true);
  model.insist_on_number("num_classes", 2);
  const std::string own = model.word({"encoder_nonlinearity", "nonlinearity"}, "gelu");
  model.one_of("mlm_nonlinearity", {own});
}

void read_bert_head(ZooParams& params, ZooTransformer& bert) {
  ConfigKeys& model = params.model;
  const std::string processor = params.input.word("data_processor", "");
  if (model.has("num_labels")) {
    bert.keys.update({{"head", "classifier"}, {"classes", model.size("num_labels")}});
    model.leave_out({"problem_type", "task_dropout"});
  } else if (model.has("encoder_output_dropout_rate") || processor.starts_with("berttokenclass")) {
    bert.keys.update({{"head", "token_classifier"}, {"classes", model.size("num_classes")}});
    model.leave_out({"encoder_output_dropout_rate", "include_padding_in_loss"});
    model.harmless("label_vocab_file");
  } else if (processor.starts_with("bertqa")) {
    bert.keys["head"] = "span";
  } else {
    return read_pretraining_head(params, bert);
  }
  bert.keys["segment_ids"] = true;
}

/// Where a T5, or the original Transformer, has its normalizations.
void read_t5_block(ZooParams& params, bool is_original, Tree& keys) {
  const bool usual = !(params.tensorflow && is_original);
  if (params.model.flag({"use_pre_encoder_decoder_layer_norm", "use_pre_normalization"}, usual))
    return;
  keys["block"] = "norm_last";
  if (!params.tensorflow) keys.update({{"embedding_norm", false}, {"final_norm", true}});
}

void read_t5_scales(ZooParams& params, bool is_original, Tree& keys) {
  ConfigKeys& model = params.model;
  const bool scaled = model.flag("use_transformer_initialization", is_original);
  const std::string kind = model.one_of(
      "attention_type",
      {scaled ? "scaled_dot_product" : "dot_product", "scaled_dot_product", "dot_product"});
  const double hidden = keys["hidden"];
  const double width = keys.value("head_dim", hidden / keys["heads"].get<double>());
  if (kind != "dot_product") keys["attention_scale"] = 1 / std::sqrt(width);
  if (is_original) {
    keys.update({{"embedding_scale", std::sqrt(hidden)}, {"lm_scale", 1}, {"lm_bias", true}});
  }
  model.leave_out({"*_alpha", "scale_*_by_d"});
}

}  // namespace

Tree read_zoo_gpt2(ZooParams& params) {
  ConfigKeys& model = params.model;
  const bool is_llama =
      model.word("norm_type", "") == "rmsnorm" || model.flag("use_rms_norm", false);
  ZooTransformer decoder(params, is_llama ? kLlama : kGpt2);
  decoder.read_sizes();
  decoder.read_positions("learned", 1024);
  decoder.read_feed_forward("nonlinearity", "gelu", /*usual_bias=*/true);
  decoder.read_dropout("dropout_rate", 0.1);
  set_unless(decoder.keys, "embedding_norm", model.flag("embedding_layer_norm", false), false);
  if (model.flag("norm_first_sandwich", false)) decoder.keys["block"] = "norm_around";
  read_alternating_window(model, decoder.keys);
  return finish_decoder(model, std::move(decoder), /*family_has_bias=*/false, !is_llama);
}

Tree read_zoo_gptj(ZooParams& params) {
  ConfigKeys& model = params.model;
  ZooTransformer decoder(params, kGptJ);
  decoder.read_sizes();
  decoder.read_positions("rotary", 1024);
  decoder.read_feed_forward("nonlinearity", "gelu", /*usual_bias=*/false);
  decoder.read_dropout({"residual_dropout_rate", "dropout_rate"}, params.tensorflow ? 0 : 0.1);
  if (model.flag("use_untied_layer_norm", false)) decoder.keys["block"] = "parallel_two_norms";
  return finish_decoder(model, std::move(decoder), /*family_has_bias=*/true, /*family_ties=*/false);
}

Tree read_zoo_bert(ZooParams& params) {
  ConfigKeys& model = params.model;
  ZooTransformer bert(params, kBert);
  bert.read_sizes();
  bert.read_vocabulary("vocab_size", 30522);
  bert.read_positions("learned", 512);
  bert.read_norm("layernorm");
  bert.read_attention(/*usual_bias=*/true);
  bert.read_feed_forward({"encoder_nonlinearity", "nonlinearity"}, "gelu", /*usual_bias=*/true);
  bert.read_dropout("dropout_rate", 0.1);
  bert.read_scales();
  if (model.flag({"norm_first", "use_pre_normalization"}, false)) {
    bert.keys.update({{"block", "norm_first"}, {"embedding_norm", true}, {"final_norm", false}});
  }
  if (!model.flag("embedding_layer_norm", true)) bert.keys["embedding_norm"] = false;
  if (model.flag("use_final_layer_norm", false)) bert.keys["final_norm"] = true;
  const std::string usual = params.tensorflow ? "tanh" : bert.keys.value("activation", "gelu");
  set_unless(bert.keys, "pooler_activation",
             model.has("pooler_nonlinearity") ? model.activation("pooler_nonlinearity", "") : usual,
             "tanh");
  read_bert_head(params, bert);
  model.leave_out("mask_padding_in_positional_embed");
  return std::move(bert).finish();
}

Tree read_zoo_t5(ZooParams& params) {
  ConfigKeys& model = params.model;
  // In PyTorch the original Transformer is a T5 with other keys, and in TensorFlow its own code.
  const bool is_original = !model.has("d_model");
  ZooTransformer t5(params, kT5);
  Tree& keys = t5.keys;
  t5.read_sizes("encoder_num_hidden_layers");
  keys["decoder_layers"] = model.size("decoder_num_hidden_layers", keys["layers"]);
  t5.read_vocabulary({"src_vocab_size", "vocab_size"}, 32001);
  t5.read_positions(is_original ? "learned" : "relative", 512);
  keys["target_length"] = params.input.size("tgt_max_sequence_length",
                                            model.size("tgt_max_position_embeddings", t5.length));
  t5.read_norm(params.tensorflow ? "layernorm" : "rmsnorm");
  t5.read_attention(/*usual_bias=*/false);
  t5.read_feed_forward("encoder_nonlinearity", "relu", /*usual_bias=*/params.tensorflow);
  const std::string activation = model.word("encoder_nonlinearity", "relu");
  model.one_of("decoder_nonlinearity", {activation});
  if (!params.tensorflow && activation == "gelu") keys.erase("ffn_bias");  // As the zoo does.
  t5.read_dropout("dropout_rate", 0.1);
  const double rate = keys.value("dropout", 0.0);
  set_unless(keys, "ffn_dropout", model.number("relu_dropout_rate", rate), rate);
  read_t5_block(params, is_original, keys);
  read_t5_scales(params, is_original, keys);
  set_unless(keys, "tie_embeddings",
             model.flag({"share_embedding_weights", "tie_word_embeddings"}, true), true);
  model.insist({"share_encoder_decoder_embedding", "use_relative_attention_bias"}, true);
  model.insist("tie_encoder_decoder", false);
  model.leave_out({"use_dropout_outside_residual_path", "use_pre_encoder_decoder_dropout"});
  model.harmless("positional_embedding_type");  // A misspelling in the zoo, which nothing reads.
  return std::move(t5).finish();
}

Tree read_zoo_vit(ZooParams& params) {
  ConfigKeys& model = params.model;
  ZooTransformer vit(params, kVit);
  vit.read_sizes();
  read_image_sizes(model, vit.keys);
  vit.keys["classes"] = model.size("num_classes", 2);
  vit.read_norm("layernorm");
  vit.read_attention(/*usual_bias=*/true);
  vit.read_feed_forward("nonlinearity", "gelu", /*usual_bias=*/true);
  vit.read_dropout("dropout_rate", 0.1, /*of_embeddings=*/0);
  set_unless(vit.keys, "embedding_norm", model.flag("use_post_embed_layer_norm", false), false);
  set_unless(vit.keys, "final_norm", model.flag("use_final_layer_norm", true), true);
  model.one_of("attention_type", "scaled_dot_product");
  model.one_of("position_embedding_type", "learned");
  model.insist({"norm_first", "prepend_cls_token", "use_embed_proj_bias", "use_bias_in_output"},
               true);
  model.insist("use_encoder_pooler_layer", false);
  // A convolution and a dense layer on the patches compute the same.
  model.harmless({"use_conv_patchified_embedding", "pooler_nonlinearity"});
  return std::move(vit).finish();
}

}  // namespace wafersim
