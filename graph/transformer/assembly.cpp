#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "graph/layers/common_layers.h"
#include "graph/model/model_builder.h"
#include "graph/transformer/edge_layers.h"
#include "graph/transformer/transformer.h"

namespace wafersim {
namespace {

using Block = Transformer::Block;
using Head = Transformer::Head;
using Node = ModelNode;

constexpr char kTokenTable[] = "embedding";

/// An encoder or a decoder.
struct Stack {
  std::string prefix;  ///< Of its layers' names.
  int64_t layers = 0;
  bool causal = false;
  std::optional<Node> mask;
  /// The encoder's output, and its mask if it has one. Empty if there is nothing to attend to.
  std::vector<Node> memory;
};

class TransformerAssembly {
 public:
  TransformerAssembly(const Transformer& model, const Setting& where)
      : model_(model), builder_(where) {}

  Model build() && {
    declare_inputs();
    const bool has_both = model_.encoder_layers > 0 && model_.decoder_layers > 0;
    const bool causal = model_.encoder_layers == 0;
    const int64_t layers = causal ? model_.decoder_layers : model_.encoder_layers;
    Node x = stack({"", layers, causal, mask_}, model_.image ? embed_image() : embed_tokens());
    if (has_both) {
      Stack decoder{"decoder_", model_.decoder_layers, /*causal=*/true, {}, {x}};
      if (mask_) decoder.memory.push_back(*mask_);
      Layer table = embedding_layer({model_.target_tokens}, model_.vocab, model_.hidden);
      table.weights[0].owner = kTokenTable;
      const Node embedded = add("decoder_embedding", table, {*targets_});
      x = stack(decoder, with_positions(embedded, decoder.prefix));
    }
    add_head(x);
    return std::move(builder_).finish();
  }

 private:
  void declare_inputs() {
    const auto input = [&](const char* name, int64_t count) {
      return builder_.add_input({.name = name, .shape = {count}, .whole = true});
    };
    first_ = model_.image ? builder_.add_input({"image", model_.image->shape})
                          : input("tokens", model_.tokens);
    if (model_.encoder_layers > 0 && model_.decoder_layers > 0) {
      targets_ = input("decoder_tokens", model_.target_tokens);
    }
    if (model_.segment_ids) segments_ = input("segment_ids", model_.tokens);
    if (model_.head == Head::pretraining)
      predicted_ = input("masked_positions", model_.predictions);
    if (model_.attention.masked) mask_ = input("attention_mask", model_.tokens);
  }

  Shape shape_of(Node node) const { return builder_.shape_of(node); }

  Node add(std::string name, Layer layer, std::vector<Node> inputs) {
    for (LayerWeight& weight : layer.weights) {
      const bool is_drawn = weight.is_kernel() || weight.name == "embeddings";
      if (is_drawn) weight.initializer = model_.initializer;
    }
    return builder_.add(std::move(name), std::move(layer), std::move(inputs));
  }

  Node norm(std::string name, Node x) {
    return add(std::move(name), normalization_layer(shape_of(x), model_.norm), {x});
  }

  Node dense(std::string name, Node x, int64_t units, bool use_bias = true,
             Activation activation = nullptr) {
    return add(std::move(name), dense_layer(shape_of(x), units, use_bias, activation), {x});
  }

  Node dropout(const std::string& after, Node x, double rate) {
    return rate == 0 ? x : add(after + "_dropout", dropout_layer(shape_of(x), rate), {x});
  }

  Node sum(std::string name, const std::vector<Node>& terms) {
    return add(std::move(name), add_layer(shape_of(terms[0])), terms);
  }

  Node scaled(std::string name, Node x, double factor) {
    return factor == 1 ? x : add(std::move(name), scaling_layer(shape_of(x), factor), {x});
  }

  Node with_positions(Node x, const std::string& prefix = "") {
    x = scaled(prefix + "embedding_scale", x, model_.embedding_scale);
    if (model_.sinusoidal) return add(prefix + "positions", sinusoid_layer(shape_of(x)), {x});
    if (model_.positions == 0) return x;
    const int64_t rows = std::max(model_.positions, shape_of(x)[0]);
    return add(prefix + "positions", position_embedding_layer(shape_of(x), rows), {x});
  }

  Node embed_tokens() {
    const auto look_up = [&](const char* name, Node ids, int64_t entries) {
      return add(name, embedding_layer(shape_of(ids), entries, model_.hidden), {ids});
    };
    const Node x = with_positions(look_up(kTokenTable, first_, model_.vocab));
    if (segments_)
      return sum("segments_add", {x, look_up("segments", *segments_, model_.segments)});
    if (model_.segments == 0) return x;
    return add("segments", first_entry_layer(shape_of(x), model_.segments), {x});
  }

  Node embed_image() {
    const auto& [shape, patch] = *model_.image;
    const Node patches = add("patches", patches_layer(shape, patch, model_.hidden), {first_});
    return with_positions(add("class_token", class_token_layer(shape_of(patches)), {patches}));
  }

  Node stack(const Stack& stack, Node x) {
    if (model_.embedding_norm) x = norm(stack.prefix + "embedding_norm", x);
    x = dropout(stack.prefix + "embedding", x, model_.embedding_dropout);
    for (int64_t number = 0; number < stack.layers; ++number) x = block(stack, number, x);
    if (!model_.final_norm) return x;
    x = norm(stack.prefix + "final_norm", x);
    // Of the families, only T5 drops here, and inside its feed-forward networks.
    return dropout(stack.prefix + "final", x, model_.feed_forward.dropout);
  }

  static std::string name_in(const Stack& stack, int64_t block, std::string_view part) {
    return fmt::format("{}block{}_{}", stack.prefix, block, part);
  }

  Node block(const Stack& stack, int64_t number, Node x) {
    const auto name = [&](std::string_view part) { return name_in(stack, number, part); };
    if (model_.block == Block::parallel || model_.block == Block::parallel_two_norms) {
      return parallel_block(stack, number, x);
    }
    x = residual(name("attention"), x, [&](Node y) { return self_attention(stack, number, y); });
    if (!stack.memory.empty()) {
      const std::string cross = name("cross_attention");
      x = residual(cross, x, [&](Node y) { return cross_attention(cross, y, stack.memory); });
    }
    return residual(name("ffn"), x, [&](Node y) { return feed_forward(name("ffn"), y); });
  }

  Node parallel_block(const Stack& stack, int64_t number, Node x) {
    const auto name = [&](std::string_view part) { return name_in(stack, number, part); };
    Node normed = norm(name("norm"), x);
    const Node attended =
        dropout(name("attention"), self_attention(stack, number, normed), model_.dropout);
    const Node first_sum = sum(name("attention_add"), {x, attended});
    if (model_.block == Block::parallel_two_norms) normed = norm(name("ffn_norm"), x);
    const Node fed = feed_forward(name("ffn"), normed);
    return sum(name("ffn_add"), {first_sum, dropout(name("ffn"), fed, model_.dropout)});
  }

  template <typename Branch>
  Node residual(const std::string& name, Node x, Branch branch) {
    const bool norm_last = model_.block == Block::norm_last;
    Node change = branch(norm_last ? x : norm(name + "_norm", x));
    if (model_.block == Block::norm_around) change = norm(name + "_output_norm", change);
    x = sum(name + "_add", {x, dropout(name, change, model_.dropout)});
    return norm_last ? norm(name + "_norm", x) : x;
  }

  Layer attention_over(const std::vector<Node>& inputs, const Attention& how) const {
    std::vector<Shape> shapes;
    for (const Node& input : inputs) shapes.push_back(shape_of(input));
    return attention_layer(shapes, how);
  }

  Node self_attention(const Stack& stack, int64_t number, Node x) {
    Attention how = model_.attention;
    how.causal = stack.causal;
    how.masked = stack.mask.has_value();
    if (model_.full_attention_blocks.contains(number)) how.window.reset();
    if (model_.scale_by_depth) how.scale = how.scale.value_or(1) / static_cast<double>(number + 1);
    std::vector inputs{x};
    if (stack.mask) inputs.push_back(*stack.mask);
    Layer layer = attention_over(inputs, how);
    if (how.relative && number > 0) layer.weights.back().owner = name_in(stack, 0, "attention");
    return add(name_in(stack, number, "attention"), std::move(layer), inputs);
  }

  Node cross_attention(const std::string& name, Node x, std::vector<Node> inputs) {
    Attention how = model_.attention;
    how.relative.reset();
    how.rotary.reset();
    how.alibi = false;
    how.window.reset();
    inputs.insert(inputs.begin(), x);
    return add(name, attention_over(inputs, how), inputs);
  }

  Node feed_forward(const std::string& name, Node x) {
    const FeedForward& how = model_.feed_forward;
    if (model_.experts) return add(name, experts_layer(shape_of(x), *model_.experts, how), {x});
    if (how.gated) return add(name, feed_forward_layer(shape_of(x), how), {x});
    const Node wide = dense(name + "_up", x, how.units, how.use_bias, how.activation);
    return dense(name + "_down", dropout(name + "_up", wide, how.dropout), model_.hidden,
                 how.use_bias);
  }

  void add_head(Node x) {
    switch (model_.head) {
      case Head::lm: return add_scored(decode(x));
      case Head::pretraining: {
        const Layer picker = some_tokens_layer(shape_of(x), model_.predictions);
        add_scored(decode(add("masked_tokens", picker, {x, *predicted_})));
        if (model_.next_sentence) add_scored(dense("next_sentence", pool(x), 2));
        return;
      }
      case Head::classifier: return add_classifier(x);
      case Head::token_classifier:
        return add_scored(
            dense("classifier", dropout("tokens", x, model_.dropout), model_.classes));
      case Head::span: {
        const Node ends = dense("classifier", x, 2);
        return add_scored(add("span", transposing_layer(shape_of(ends)), {ends}));
      }
      case Head::pooler: builder_.add_output(x); return builder_.add_output(pool(x));
      case Head::none: return builder_.add_output(x);
    }
  }

  void add_classifier(Node x) {
    x = model_.bert_heads ? dropout("pooler", pool(x), model_.dropout) : summary_token(x);
    x = dense("classifier", x, model_.classes, model_.decoder_layers == 0);
    if (model_.classes > 1) return add_scored(x);
    const Setting regression = Setting::parse("mean_squared_error", "a classifier of one class");
    builder_.add_output(x, read_loss(regression, shape_of(x)));
  }

  /// The one that has seen all the others: of a decoder, only the last has.
  Node summary_token(Node x) {
    const int64_t position = model_.decoder_layers > 0 ? shape_of(x)[0] - 1 : 0;
    return add("summary_token", one_token_layer(shape_of(x), position), {x});
  }

  Node pool(Node x) {
    return dense("pooler", summary_token(x), model_.hidden, true, model_.pooler_activation);
  }

  Node decode(Node x) {
    if (model_.bert_heads) {
      x = dense("lm_transform", x, model_.hidden, true, model_.feed_forward.activation);
      x = norm("lm_norm", x);
    }
    x = scaled("lm_scale", x, model_.decoder_scale);
    const bool bias = model_.decoder_bias;
    x = add("lm_head",
            model_.tied ? tied_dense_layer(shape_of(x), model_.vocab, bias, kTokenTable)
                        : dense_layer(shape_of(x), model_.vocab, bias),
            {x});
    return model_.logit_cap ? add("lm_cap", capping_layer(shape_of(x), *model_.logit_cap), {x}) : x;
  }

  void add_scored(Node logits) { builder_.add_output(logits, token_loss(shape_of(logits))); }

  const Transformer& model_;
  ModelBuilder builder_;
  Node first_;  ///< The tokens, or the image.
  std::optional<Node> targets_;
  std::optional<Node> segments_;
  std::optional<Node> predicted_;
  std::optional<Node> mask_;
};

}  // namespace

Model assemble(const Transformer& transformer, const Setting& where) {
  return TransformerAssembly(transformer, where).build();
}

}  // namespace wafersim
