#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "graph/choice.h"
#include "graph/layers/arguments.h"
#include "graph/layers/common_layers.h"
#include "graph/limits.h"
#include "graph/transformer/transformer.h"

namespace wafersim {
namespace {

using Block = Transformer::Block;
using Head = Transformer::Head;

enum class Stacks : uint8_t { encoder, decoder, both };
enum class Positions : uint8_t { learned, rotary, relative };

/// The defaults of a family are those of its model in the `transformers` library.
struct Family {
  std::string_view name;
  Stacks stacks;
  Head head = Head::lm;
  Block block = Block::norm_first;
  bool rms = false;
  double epsilon = 1e-5;
  std::string_view activation;
  bool gated = false;
  bool attention_bias = true;
  bool ffn_bias = true;
  bool tied = true;
  bool decoder_bias = false;
  Positions positions = Positions::learned;
  Rotary rotary{};
  int64_t tokens = 0;  ///< 0 if it reads images.
};

constexpr Family kFamilies[] = {
    {.name = "bert",
     .stacks = Stacks::encoder,
     .head = Head::pretraining,
     .block = Block::norm_last,
     .epsilon = 1e-12,
     .activation = "gelu",
     .decoder_bias = true,
     .tokens = 512},
    {.name = "gpt2", .stacks = Stacks::decoder, .activation = "gelu_approximate", .tokens = 1024},
    {.name = "gptj",
     .stacks = Stacks::decoder,
     .block = Block::parallel,
     .activation = "gelu_approximate",
     .attention_bias = false,
     .tied = false,
     .decoder_bias = true,
     .positions = Positions::rotary,
     .rotary = {.dims = 64, .interleaved = true},
     .tokens = 2048},
    {.name = "llama",
     .stacks = Stacks::decoder,
     .rms = true,
     .epsilon = 1e-6,
     .activation = "silu",
     .gated = true,
     .attention_bias = false,
     .ffn_bias = false,
     .tied = false,
     .positions = Positions::rotary,
     .tokens = 2048},
    {.name = "t5",
     .stacks = Stacks::both,
     .rms = true,
     .epsilon = 1e-6,
     .activation = "relu",
     .attention_bias = false,
     .ffn_bias = false,
     .positions = Positions::relative,
     .tokens = 512},
    {.name = "vit",
     .stacks = Stacks::encoder,
     .head = Head::classifier,
     .epsilon = 1e-12,
     .activation = "gelu"},
};

/// Asks only for the keys that mean something to the family, so that any other is refused.
class TransformerReader {
 public:
  TransformerReader(const Setting& setting, const ModelContext& context)
      : keys_(setting), context_(context), family_(choose(keys_.require("family"), kFamilies)) {}

  Transformer read() && {
    read_blocks();
    read_attention();
    read_feed_forward();
    if (family_.tokens > 0) {
      read_tokens();
    } else {
      read_image();
    }
    read_positions();
    read_head();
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
  bool is_bert() const { return family_.head == Head::pretraining; }
  bool is_t5() const { return family_.stacks == Stacks::both; }

  void read_blocks() {
    const int64_t layers = keys_.require("layers").integer(1, kMaxLayers);
    (family_.stacks == Stacks::decoder ? model_.decoder_layers : model_.encoder_layers) = layers;
    if (is_t5()) model_.decoder_layers = keys_.integer("decoder_layers", layers, 0, kMaxLayers);
    model_.hidden = size("hidden");
    model_.block = family_.block;

    constexpr std::string_view kNorms[] = {"layer", "rms"};
    const auto norm = keys_.find("norm");
    model_.norm = {.epsilon = keys_.number("epsilon", family_.epsilon, 0, kLargestFloat),
                   .rms = norm ? norm->choice(kNorms) == 1 : family_.rms};
    model_.dropout = rate("dropout", 0);
    model_.initializer = {.kind = Initializer::Kind::normal,
                          .scale = keys_.number("initializer_range", 0.02, 0, kLargestFloat)};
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
    if (is_t5()) {
      attention.scale = 1;
    } else if (const auto given = keys_.find("kv_heads")) {
      attention.key_value_heads = read_key_value_heads(*given, attention.heads);
    }
    attention.use_bias = keys_.boolean("attention_bias", family_.attention_bias);
    attention.output_bias = keys_.boolean("attention_output_bias", attention.use_bias);
    if (keys_.boolean("head_norm", false)) attention.head_norm = model_.norm.epsilon;
    if (keys_.find("sliding_window")) attention.window = size("sliding_window");
    attention.dropout = rate("attention_dropout", model_.dropout);
  }

  void read_feed_forward() {
    const auto activation = keys_.find("activation");
    model_.feed_forward = {.units = size("ffn", 4 * model_.hidden),
                           .activation = activation ? read_activation(*activation)
                                                    : activation_named(family_.activation),
                           .gated = keys_.boolean("gated", family_.gated),
                           .use_bias = keys_.boolean("ffn_bias", family_.ffn_bias),
                           .dropout = is_t5() ? model_.dropout : 0};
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
    const bool learned = family_.positions == Positions::learned;
    model_.tokens = length    ? length->integer(1, kMaxUnits)
                    : learned ? size("positions", family_.tokens)
                              : family_.tokens;
    if (is_t5() && model_.decoder_layers > 0) {
      model_.target_tokens = size("target_length", model_.tokens);
    }
    model_.attention.masked = keys_.boolean("attention_mask", false);
  }

  void read_image() {
    const int64_t patch = size("patch_size", 16);
    const auto given = keys_.find("image_size");
    const auto& length = context_.sequence_length;
    int64_t rows = size("image_size", 224) / patch;
    int64_t columns = rows;
    if (length && !given) {
      // The squarest image that has so many patches beside the class token.
      const int64_t patches = length->integer(2, kMaxUnits) - 1;
      for (rows = static_cast<int64_t>(std::sqrt(patches)); patches % rows != 0;) --rows;
      columns = patches / rows;
    } else if (rows * patch != size("image_size", 224)) {
      refuse_at(
          keys_, "patch_size",
          fmt::format("patches of {} do not tile an image of {}", patch, size("image_size", 224)),
          "use a patch_size that divides image_size");
    }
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
    switch (family_.positions) {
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
    constexpr std::string_view kHeads[] = {"lm", "pretraining", "classifier", "pooler", "none"};
    model_.head = objection_to(family_.head).empty() ? family_.head : Head::none;
    if (const auto given = keys_.find("head")) {
      model_.head = static_cast<Head>(given->choice(kHeads));
      const std::string_view objection = objection_to(model_.head);
      if (!objection.empty()) given->refuse(objection, "use classifier, or leave it out");
    }

    model_.bert_heads = is_bert();
    if (is_bert()) {
      model_.segments = size("segments", 2);
      model_.segment_ids = keys_.boolean("segment_ids", model_.head == Head::pretraining);
    }
    // What an image model can name are its classes.
    const int64_t classes = model_.image ? keys_.integer("vocab", 2, 2, kMaxUnits) : 2;
    if (model_.head == Head::classifier) {
      model_.classes = keys_.integer("classes", classes, 2, kMaxUnits);
    }
    if (model_.head == Head::pretraining) {
      const int64_t usual = ceil_div(model_.tokens * 15, 100);
      model_.predictions = keys_.integer("predictions", usual, 1, model_.tokens);
    }
    if (model_.image) return;
    model_.tied = keys_.boolean("tie_embeddings", family_.tied);
    model_.decoder_bias = family_.decoder_bias;
    model_.scale_before_decoder = is_t5() && model_.tied;
  }

  Section keys_;
  const ModelContext& context_;
  Family family_;
  Transformer model_;
};

}  // namespace

Transformer read_transformer(const Setting& setting, const ModelContext& context) {
  return TransformerReader(setting, context).read();
}

}  // namespace wafersim
