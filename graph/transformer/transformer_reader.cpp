#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/layers/arguments.h"
#include "graph/layers/common_layers.h"
#include "graph/limits.h"
#include "graph/transformer/families.h"
#include "graph/transformer/transformer.h"

namespace wafersim {
namespace {

using Block = Transformer::Block;
using Head = Transformer::Head;
using Positions = TransformerFamily::Positions;
using Stacks = TransformerFamily::Stacks;

/// Of a sample and a layer. In 16 bits, with their gradients, they take half of a wafer's memory.
constexpr int64_t kMostScoresAtOnce = int64_t{1} << 31;
constexpr int64_t kMostQueryBlocks = 256;
/// Of a stack, so that an absurd count is refused before its layers are made.
constexpr int64_t kMostBlocks = 2048;

constexpr std::string_view kBlocks[] = {"norm_first", "norm_last", "norm_around", "parallel",
                                        "parallel_two_norms"};
constexpr std::string_view kPositions[] = {"learned",    "rotary", "relative",
                                           "sinusoidal", "alibi",  "none"};
constexpr std::string_view kHeads[] = {"lm",   "pretraining", "classifier", "token_classifier",
                                       "span", "pooler",      "none"};

/// Its rows and columns.
std::pair<int64_t, int64_t> squarest_grid(int64_t cells) {
  auto rows = static_cast<int64_t>(std::sqrt(cells));
  while (cells % rows != 0) --rows;
  return {rows, cells / rows};
}

/// Asks only for the keys that mean something to the family, so that any other is refused.
class TransformerReader {
 public:
  TransformerReader(const Setting& setting, const ModelContext& context)
      : keys_(setting),
        context_(context),
        family_(read_transformer_family(keys_.require("family"))),
        positions_(pick("position_type", kPositions, family_.positions)) {}

  Transformer read() && {
    read_blocks();
    read_norms();
    read_attention();
    read_scores();
    read_feed_forward();
    if (family_.tokens > 0) {
      read_tokens();
    } else {
      read_image();
    }
    read_positions();
    read_query_block();
    read_head();
    if (!model_.image) read_decoder();
    keys_.finish();
    return std::move(model_);
  }

 private:
  int64_t size(std::string_view key) { return keys_.require(key).integer(1, kMaxUnits); }
  int64_t size(std::string_view key, int64_t usual) {
    return keys_.integer(key, usual, 1, kMaxUnits);
  }
  double rate(std::string_view key, double usual) {
    const auto given = keys_.find(key);
    return given ? read_dropout_rate(*given) : usual;
  }
  double factor(std::string_view key, double usual) {
    return keys_.number(key, usual, 0, kLargestFloat);
  }
  std::optional<double> cap(std::string_view key) {
    const auto given = keys_.find(key);
    return given ? std::optional(given->number(1, kLargestFloat)) : std::nullopt;
  }
  Activation activation(std::string_view key, std::string_view usual) {
    const auto given = keys_.find(key);
    return given ? read_activation(*given) : activation_named(usual);
  }
  template <typename Enum>
  Enum pick(std::string_view key, std::span<const std::string_view> names, Enum usual) {
    const auto given = keys_.find(key);
    return given ? static_cast<Enum>(given->choice(names)) : usual;
  }
  bool is_bert() const { return family_.head == Head::pretraining; }
  bool is_t5() const { return family_.stacks == Stacks::both; }

  void read_blocks() {
    const int64_t layers = keys_.require("layers").integer(1, kMostBlocks);
    (family_.stacks == Stacks::decoder ? model_.decoder_layers : model_.encoder_layers) = layers;
    if (is_t5()) model_.decoder_layers = keys_.integer("decoder_layers", layers, 0, kMostBlocks);
    model_.hidden = size("hidden");
    model_.block = is_t5() ? pick("block", std::span(kBlocks).first(3), family_.block)
                           : pick("block", kBlocks, family_.block);
    model_.dropout = rate("dropout", 0);
    model_.embedding_dropout = rate("embedding_dropout", model_.dropout);
    model_.initializer = {.kind = Initializer::Kind::normal,
                          .scale = factor("initializer_range", 0.02)};
  }

  void read_norms() {
    constexpr std::string_view kNorms[] = {"layer", "rms"};
    model_.norm = {.epsilon = factor("epsilon", family_.epsilon),
                   .rms = pick("norm", kNorms, family_.rms)};
    if (!model_.norm.rms) model_.norm.center = keys_.boolean("norm_bias", true);
    model_.embedding_norm = keys_.boolean("embedding_norm", model_.block == Block::norm_last);
    model_.final_norm = keys_.boolean("final_norm", model_.block != Block::norm_last);
  }

  void read_attention() {
    Attention& attention = model_.attention;
    attention.heads = attention.key_value_heads = size("heads");
    if (model_.hidden % attention.heads != 0 && !keys_.find("head_dim")) {
      refuse_at(keys_, "heads",
                fmt::format("{} heads do not divide a width of {}", attention.heads, model_.hidden),
                "use a divisor of `hidden`, or give head_dim");
    }
    attention.key_depth = attention.value_depth = size("head_dim", model_.hidden / attention.heads);
    if (const auto given =
            positions_ == Positions::relative ? std::nullopt : keys_.find("kv_heads")) {
      attention.key_value_heads = read_key_value_heads(*given, attention.heads);
    }
    attention.use_bias = keys_.boolean("attention_bias", family_.attention_bias);
    attention.output_bias = keys_.boolean("attention_output_bias", attention.use_bias);
    if (keys_.boolean("head_norm", false)) attention.head_norm = model_.norm.epsilon;
    attention.dropout = rate("attention_dropout", model_.dropout);
  }

  void read_scores() {
    Attention& attention = model_.attention;
    const double usual = is_t5() ? 1 : 1 / std::sqrt(static_cast<double>(attention.key_depth));
    attention.scale = factor("attention_scale", usual);
    attention.score_cap = cap("score_cap");
    model_.scale_by_depth = keys_.boolean("scale_by_depth", false);
    if (!keys_.find("sliding_window")) return;
    attention.window = size("sliding_window");
    if (const auto blocks = keys_.find("full_attention_blocks")) {
      const int64_t last = std::max(model_.encoder_layers, model_.decoder_layers) - 1;
      for (const Setting& block : blocks->items()) {
        model_.full_attention_blocks.insert(block.integer(0, last));
      }
    }
  }

  void read_feed_forward() {
    model_.feed_forward = {.units = size("ffn", 4 * model_.hidden),
                           .activation = activation("activation", family_.activation),
                           .gated = keys_.boolean("gated", family_.gated),
                           .use_bias = keys_.boolean("ffn_bias", family_.ffn_bias),
                           .dropout = is_t5() ? rate("ffn_dropout", model_.dropout) : 0};
    if (!keys_.find("experts")) return;
    model_.experts = read_experts(keys_, size("experts"), "experts_per_token");
    // With no values there is nothing to drop, and room for every token would only be idle work.
    if (context_.timing_only && !model_.experts->capacity_factor) {
      model_.experts->capacity_factor = 1;
    }
  }

  void read_tokens() {
    model_.vocab = keys_.require("vocab").integer(2, kMaxUnits);
    const auto& length = context_.sequence_length;
    const bool learned = positions_ == Positions::learned;
    model_.tokens = length    ? length->integer(1, kMaxUnits)
                    : learned ? size("positions", family_.tokens)
                              : family_.tokens;
    if (is_t5() && model_.decoder_layers > 0) {
      model_.target_tokens = size("target_length", model_.tokens);
    }
    model_.attention.masked = keys_.boolean("attention_mask", false);
    model_.embedding_scale = factor("embedding_scale", 1);
    if (!is_bert()) return;
    model_.segments = keys_.integer("segments", 2, 0, kMaxUnits);
  }

  int64_t patches_along(size_t axis, int64_t patch) {
    const auto given = keys_.find("image_size");
    const bool is_pair = given && given->is_list() && given->items().size() == 2;
    const int64_t pixels =
        is_pair ? given->items()[axis].integer(1, kMaxUnits) : size("image_size", 224);
    if (pixels % patch == 0) return pixels / patch;
    refuse_at(keys_, "patch_size",
              fmt::format("patches of {} do not tile an image of {}", patch, pixels),
              "use a patch_size that divides image_size");
  }

  void read_image() {
    const int64_t patch = size("patch_size", 16);
    const auto given = keys_.find("image_size");
    const auto& length = context_.sequence_length;
    const auto [rows, columns] = length && !given
                                     ? squarest_grid(length->integer(2, kMaxUnits) - 1)
                                     : std::pair(patches_along(0, patch), patches_along(1, patch));
    model_.image = {{rows * patch, columns * patch, size("channels", 3)}, patch};
    model_.tokens = rows * columns + 1;
    refuse_above(kMaxUnits, static_cast<double>(model_.tokens), "tokens", keys_.setting());
    if (length && length->integer(2, kMaxUnits) != model_.tokens) {
      length->refuse(fmt::format("the patches and the class token make {} tokens", model_.tokens),
                     "leave out sequence_length or image_size");
    }
  }

  void read_positions() {
    Attention& attention = model_.attention;
    switch (positions_) {
      case Positions::learned:
        // BERT's table is longer than most of its samples.
        model_.positions =
            size("positions", is_bert() ? std::max(family_.tokens, model_.tokens) : model_.tokens);
        if (model_.positions >= model_.tokens) return;
        refuse_at(
            keys_, "positions",
            fmt::format("there are {} positions for {} tokens", model_.positions, model_.tokens),
            "raise it, or lower data.sequence_length");
      case Positions::rotary:
        attention.rotary = read_rotary(keys_, attention.key_depth, family_.rotary);
        return;
      case Positions::relative:
        attention.relative = read_relative_positions(keys_, /*by_default=*/true);
        return;
      case Positions::sinusoidal: model_.sinusoidal = true; return;
      case Positions::alibi: attention.alibi = true; return;
      case Positions::none: return;
    }
  }

  void read_query_block() {
    Attention& attention = model_.attention;
    const int64_t tokens = std::max(model_.tokens, model_.target_tokens);
    const int64_t fewest = ceil_div(tokens, kMostQueryBlocks);
    const auto given = keys_.find("query_block");
    if (attention.allows_blocks()) {
      const int64_t usual = std::max(kMostScoresAtOnce / (tokens * attention.heads), fewest);
      attention.query_block = given ? given->integer(fewest, kMaxUnits) : usual;
    } else if (given) {
      given->refuse("blocks do not go with relative positions, score_cap or attention_dropout",
                    "leave it out");
    }
  }

  /// Why the model cannot have this head; empty if it can.
  std::string_view objection_to(Head head) const {
    const bool encoder_only = is_t5() && model_.decoder_layers == 0;
    if (head == Head::pretraining && !is_bert()) return "only bert has the head pretraining";
    if (head == Head::pooler && family_.stacks != Stacks::encoder) {
      return "only bert and vit have a pooler";
    }
    if (head == Head::lm && (model_.image || encoder_only)) return "the model predicts no tokens";
    return {};
  }

  void read_head() {
    model_.head = objection_to(family_.head).empty() ? family_.head : Head::none;
    if (const auto given = keys_.find("head")) {
      model_.head = static_cast<Head>(given->choice(kHeads));
      const std::string_view objection = objection_to(model_.head);
      if (!objection.empty()) given->refuse(objection, "use classifier, or leave it out");
    }

    const bool pretrains = model_.head == Head::pretraining;
    model_.bert_heads = is_bert();
    if (model_.segments > 0) model_.segment_ids = keys_.boolean("segment_ids", pretrains);
    if (family_.stacks == Stacks::encoder) {
      model_.pooler_activation = activation("pooler_activation", "tanh");
    }
    // What an image model can name are its classes.
    const int64_t classes = model_.image ? keys_.integer("vocab", 2, 2, kMaxUnits) : 2;
    if (model_.head == Head::classifier || model_.head == Head::token_classifier) {
      const int64_t fewest = model_.head == Head::classifier ? 1 : 2;
      model_.classes = keys_.integer("classes", classes, fewest, kMaxUnits);
    }
    if (!pretrains) return;
    const int64_t usual = ceil_div(model_.tokens * 15, 100);
    model_.predictions = keys_.integer("predictions", usual, 1, model_.tokens);
    model_.next_sentence = keys_.boolean("next_sentence", true);
  }

  void read_decoder() {
    model_.tied = keys_.boolean("tie_embeddings", family_.tied);
    model_.decoder_bias = keys_.boolean("lm_bias", family_.decoder_bias);
    const double root = std::sqrt(static_cast<double>(model_.hidden));
    model_.decoder_scale = factor("lm_scale", is_t5() && model_.tied ? 1 / root : 1);
    model_.logit_cap = cap("logit_cap");
  }

  Section keys_;
  const ModelContext& context_;
  TransformerFamily family_;
  Positions positions_;
  Transformer model_;
};

}  // namespace

Transformer read_transformer(const Setting& setting, const ModelContext& context) {
  return TransformerReader(setting, context).read();
}

}  // namespace wafersim
