#include "graph/import/hugging_face/weight_names.h"

#include <span>

#include "base/error.h"

namespace wafersim {
namespace {

using enum WeightPlace::Layout;

constexpr WeightPlace kHeads[] = {
    {"lm_head", "lm_head"},
    {"classifier", "classifier"},
    {"classifier", "score"},
    {"classifier", "qa_outputs"},
};

constexpr WeightPlace kBert[] = {
    {"embedding", "embeddings.word_embeddings"},
    {"positions", "embeddings.position_embeddings"},
    {"segments", "embeddings.token_type_embeddings"},
    {"embedding_norm", "embeddings.LayerNorm"},
    {"block#_attention/query", "encoder.layer.#.attention.self.query"},
    {"block#_attention/key", "encoder.layer.#.attention.self.key"},
    {"block#_attention/value", "encoder.layer.#.attention.self.value"},
    {"block#_attention/attention_output", "encoder.layer.#.attention.output.dense"},
    {"block#_attention_norm", "encoder.layer.#.attention.output.LayerNorm"},
    {"block#_ffn_up", "encoder.layer.#.intermediate.dense"},
    {"block#_ffn_down", "encoder.layer.#.output.dense"},
    {"block#_ffn_norm", "encoder.layer.#.output.LayerNorm"},
    {"pooler", "pooler.dense"},
    {"lm_transform", "cls.predictions.transform.dense"},
    {"lm_norm", "cls.predictions.transform.LayerNorm"},
    {"lm_head", "cls.predictions.decoder"},
    {"lm_head", "cls.predictions"},
    {"next_sentence", "cls.seq_relationship"},
    {"classifier", "cls.seq_relationship"},
};

constexpr WeightPlace kGpt2[] = {
    {"embedding", "wte"},
    {"positions", "wpe"},
    {"block#_attention_norm", "h.#.ln_1"},
    {"block#_attention/query", "h.#.attn.c_attn", conv1d, 0},
    {"block#_attention/key", "h.#.attn.c_attn", conv1d, 1},
    {"block#_attention/value", "h.#.attn.c_attn", conv1d, 2},
    {"block#_attention/attention_output", "h.#.attn.c_proj", conv1d},
    {"block#_ffn_norm", "h.#.ln_2"},
    {"block#_ffn_up", "h.#.mlp.c_fc", conv1d},
    {"block#_ffn_down", "h.#.mlp.c_proj", conv1d},
    {"final_norm", "ln_f"},
};

constexpr WeightPlace kGptJ[] = {
    {"embedding", "wte"},
    {"block#_norm", "h.#.ln_1"},
    {"block#_attention/query", "h.#.attn.q_proj"},
    {"block#_attention/key", "h.#.attn.k_proj"},
    {"block#_attention/value", "h.#.attn.v_proj"},
    {"block#_attention/attention_output", "h.#.attn.out_proj"},
    {"block#_ffn_up", "h.#.mlp.fc_in"},
    {"block#_ffn_down", "h.#.mlp.fc_out"},
    {"final_norm", "ln_f"},
};

constexpr WeightPlace kLlama[] = {
    {"embedding", "embed_tokens"},
    {"block#_attention_norm", "layers.#.input_layernorm"},
    {"block#_attention/query", "layers.#.self_attn.q_proj"},
    {"block#_attention/key", "layers.#.self_attn.k_proj"},
    {"block#_attention/value", "layers.#.self_attn.v_proj"},
    {"block#_attention/attention_output", "layers.#.self_attn.o_proj"},
    {"block#_attention/query_norm", "layers.#.self_attn.q_norm"},
    {"block#_attention/key_norm", "layers.#.self_attn.k_norm"},
    {"block#_ffn_norm", "layers.#.post_attention_layernorm"},
    {"block#_ffn/gate", "layers.#.mlp.gate_proj"},
    {"block#_ffn/up", "layers.#.mlp.up_proj"},
    {"block#_ffn/down", "layers.#.mlp.down_proj"},
    {"block#_ffn/router", "layers.#.block_sparse_moe.gate"},
    {"block#_ffn/gate", "layers.#.block_sparse_moe.experts.*.w1"},
    {"block#_ffn/up", "layers.#.block_sparse_moe.experts.*.w3"},
    {"block#_ffn/down", "layers.#.block_sparse_moe.experts.*.w2"},
    {"block#_ffn/router", "layers.#.mlp.gate"},
    {"block#_ffn/gate", "layers.#.mlp.experts.*.gate_proj"},
    {"block#_ffn/up", "layers.#.mlp.experts.*.up_proj"},
    {"block#_ffn/down", "layers.#.mlp.experts.*.down_proj"},
    {"block#_ffn/shared_gate", "layers.#.mlp.shared_expert.gate_proj"},
    {"block#_ffn/shared_up", "layers.#.mlp.shared_expert.up_proj"},
    {"block#_ffn/shared_down", "layers.#.mlp.shared_expert.down_proj"},
    {"block#_ffn/shared_scale", "layers.#.mlp.shared_expert_gate"},
    {"final_norm", "norm"},
};

constexpr WeightPlace kT5[] = {
    {"embedding", "shared"},
    {"embedding", "encoder.embed_tokens"},
    {"embedding", "decoder.embed_tokens"},
    {"block#_attention_norm", "encoder.block.#.layer.0.layer_norm"},
    {"block#_attention/query", "encoder.block.#.layer.0.SelfAttention.q"},
    {"block#_attention/key", "encoder.block.#.layer.0.SelfAttention.k"},
    {"block#_attention/value", "encoder.block.#.layer.0.SelfAttention.v"},
    {"block#_attention/attention_output", "encoder.block.#.layer.0.SelfAttention.o"},
    {"block#_attention", "encoder.block.#.layer.0.SelfAttention.relative_attention_bias"},
    {"block#_ffn_norm", "encoder.block.#.layer.1.layer_norm"},
    {"block#_ffn_up", "encoder.block.#.layer.1.DenseReluDense.wi"},
    {"block#_ffn_down", "encoder.block.#.layer.1.DenseReluDense.wo"},
    {"block#_ffn/gate", "encoder.block.#.layer.1.DenseReluDense.wi_0"},
    {"block#_ffn/up", "encoder.block.#.layer.1.DenseReluDense.wi_1"},
    {"block#_ffn/down", "encoder.block.#.layer.1.DenseReluDense.wo"},
    {"final_norm", "encoder.final_layer_norm"},
    {"decoder_block#_attention_norm", "decoder.block.#.layer.0.layer_norm"},
    {"decoder_block#_attention/query", "decoder.block.#.layer.0.SelfAttention.q"},
    {"decoder_block#_attention/key", "decoder.block.#.layer.0.SelfAttention.k"},
    {"decoder_block#_attention/value", "decoder.block.#.layer.0.SelfAttention.v"},
    {"decoder_block#_attention/attention_output", "decoder.block.#.layer.0.SelfAttention.o"},
    {"decoder_block#_attention", "decoder.block.#.layer.0.SelfAttention.relative_attention_bias"},
    {"decoder_block#_cross_attention_norm", "decoder.block.#.layer.1.layer_norm"},
    {"decoder_block#_cross_attention/query", "decoder.block.#.layer.1.EncDecAttention.q"},
    {"decoder_block#_cross_attention/key", "decoder.block.#.layer.1.EncDecAttention.k"},
    {"decoder_block#_cross_attention/value", "decoder.block.#.layer.1.EncDecAttention.v"},
    {"decoder_block#_cross_attention/attention_output",
     "decoder.block.#.layer.1.EncDecAttention.o"},
    {"decoder_block#_ffn_norm", "decoder.block.#.layer.2.layer_norm"},
    {"decoder_block#_ffn_up", "decoder.block.#.layer.2.DenseReluDense.wi"},
    {"decoder_block#_ffn_down", "decoder.block.#.layer.2.DenseReluDense.wo"},
    {"decoder_block#_ffn/gate", "decoder.block.#.layer.2.DenseReluDense.wi_0"},
    {"decoder_block#_ffn/up", "decoder.block.#.layer.2.DenseReluDense.wi_1"},
    {"decoder_block#_ffn/down", "decoder.block.#.layer.2.DenseReluDense.wo"},
    {"decoder_final_norm", "decoder.final_layer_norm"},
};

constexpr WeightPlace kVit[] = {
    {"patches", "embeddings.patch_embeddings.projection", patches},
    {"class_token", "embeddings.cls_token"},
    {"positions", "embeddings.position_embeddings"},
    {"block#_attention_norm", "encoder.layer.#.layernorm_before"},
    {"block#_attention/query", "encoder.layer.#.attention.attention.query"},
    {"block#_attention/key", "encoder.layer.#.attention.attention.key"},
    {"block#_attention/value", "encoder.layer.#.attention.attention.value"},
    {"block#_attention/attention_output", "encoder.layer.#.attention.output.dense"},
    {"block#_ffn_norm", "encoder.layer.#.layernorm_after"},
    {"block#_ffn_up", "encoder.layer.#.intermediate.dense"},
    {"block#_ffn_down", "encoder.layer.#.output.dense"},
    {"final_norm", "layernorm"},
    {"pooler", "pooler.dense"},
};

WeightNames with_heads(std::string_view prefix, std::span<const WeightPlace> body) {
  WeightNames names{prefix, {std::begin(kHeads), std::end(kHeads)}};
  names.places.insert(names.places.end(), body.begin(), body.end());
  return names;
}

}  // namespace

WeightNames weight_names_of(std::string_view family) {
  if (family == "bert") return with_heads("bert.", kBert);
  if (family == "gpt2") return with_heads("transformer.", kGpt2);
  if (family == "gptj") return with_heads("transformer.", kGptJ);
  if (family == "llama") return with_heads("model.", kLlama);
  if (family == "t5") return with_heads("transformer.", kT5);
  ensure(family == "vit", "each family has its names of weights");
  return with_heads("vit.", kVit);
}

}  // namespace wafersim
