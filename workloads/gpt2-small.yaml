name: gpt2-small
description: GPT-2 small, 124 M parameters; timing only
model:
  transformer: {family: gpt2, layers: 12, hidden: 768, heads: 12, ffn: 3072, vocab: 50257}
data: {sequence_length: 1024, batch_size: 128}
optimizer: {type: adamw, learning_rate: 0.0006, global_clipnorm: 1}
precision: {loss_scale: dynamic}
run: {arch: cs2, execution: weight_streaming, steps: 3, timing_only: true}
