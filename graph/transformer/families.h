#pragma once

#include <cstdint>
#include <string_view>

#include "base/setting.h"
#include "graph/transformer/transformer.h"

namespace wafersim {

/// The defaults of a family are those of its model in the `transformers` library.
struct TransformerFamily {
  enum class Stacks : uint8_t { encoder, decoder, both };
  enum class Positions : uint8_t { learned, rotary, relative, sinusoidal, alibi, none };

  std::string_view name;
  Stacks stacks;
  Transformer::Head head = Transformer::Head::lm;
  Transformer::Block block = Transformer::Block::norm_first;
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

const TransformerFamily& read_transformer_family(const Setting& name);

}  // namespace wafersim
