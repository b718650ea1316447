#include "graph/transformer/families.h"

#include "graph/choice.h"

namespace wafersim {
namespace {

using Block = Transformer::Block;
using Head = Transformer::Head;
using Positions = TransformerFamily::Positions;
using Stacks = TransformerFamily::Stacks;

constexpr TransformerFamily kFamilies[] = {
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

}  // namespace

const TransformerFamily& read_transformer_family(const Setting& name) {
  return choose(name, kFamilies);
}

}  // namespace wafersim
