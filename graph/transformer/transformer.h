#pragma once

#include <optional>
#include <set>

#include "base/setting.h"
#include "graph/layers/attention.h"
#include "graph/layers/token_layers.h"
#include "graph/model/model.h"

namespace wafersim {

/// A whole transformer. A family is no more than a set of these choices.
struct Transformer {
  /// Where a block has its normalizations.
  enum class Block : uint8_t {
    norm_first,   ///< Before attention and before the feed-forward network.
    norm_last,    ///< After each residual sum.
    norm_around,  ///< Before each part, and after it but before the sum.
    parallel,     ///< Both parts read one normalization of the block's input.
    parallel_two_norms,
  };
  enum class Head : uint8_t { lm, pretraining, classifier, token_classifier, span, pooler, none };
  struct Image {
    Shape shape;  ///< Height, width and channels.
    int64_t patch = 1;
  };

  int64_t encoder_layers = 0;
  int64_t decoder_layers = 0;  ///< They are causal, and attend to the encoder if there is one.
  int64_t hidden = 1;
  Block block = Block::norm_first;
  LayerNormalization norm;
  bool embedding_norm = false;
  bool final_norm = true;
  Attention attention;
  bool scale_by_depth = false;              ///< The scores of the n-th block are divided by n.
  std::set<int64_t> full_attention_blocks;  ///< They have no sliding window.
  FeedForward feed_forward;
  std::optional<Experts> experts;
  double dropout = 0;
  double embedding_dropout = 0;
  Initializer initializer;  ///< Of kernels and tables.

  int64_t tokens = 1;         ///< Of a sample; of an image, the patches and the class token.
  int64_t target_tokens = 1;  ///< Of a decoder that follows an encoder.
  int64_t vocab = 1;
  double embedding_scale = 1;
  int64_t positions = 0;  ///< Learned ones.
  bool sinusoidal = false;
  int64_t segments = 0;      ///< Entries of BERT's table of token types.
  bool segment_ids = false;  ///< They are an input. Otherwise all tokens are of the first type.
  std::optional<Image> image;

  Head head = Head::lm;
  bool bert_heads = false;  ///< A dense layer comes before the classifier and the decoder.
  bool tied = false;        ///< The decoder's kernel is the table of tokens.
  bool decoder_bias = false;
  double decoder_scale = 1;  ///< Of its input.
  std::optional<double> logit_cap;
  Activation pooler_activation = nullptr;
  int64_t classes = 2;
  int64_t predictions = 1;  ///< The positions that pretraining predicts.
  bool next_sentence = true;
};

/// Reads `model.transformer`.
Transformer read_transformer(const Setting& setting, const ModelContext& context);

/// Its layers, inputs and losses. What is past a limit is blamed on `where`.
Model assemble(const Transformer& transformer, const Setting& where);

}  // namespace wafersim
