name: gpt3-175b
description: GPT-3 with dense attention, 175 G parameters, on 16 wafers; timing only
model:
  transformer: {family: gpt2, layers: 96, hidden: 12288, heads: 96, ffn: 49152, vocab: 50257}
data: {sequence_length: 2048, batch_size: 1536}
optimizer: {type: adamw, learning_rate: 0.00006, global_clipnorm: 1}
precision: {loss_scale: dynamic}
run: {arch: cs2, steps: 3, timing_only: true, systems: 16}
