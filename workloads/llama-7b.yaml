name: llama-7b
description: LLaMA 7B, 6.7 G parameters; timing only
model:
  transformer: {family: llama, layers: 32, hidden: 4096, heads: 32, ffn: 11008, vocab: 32000}
data: {sequence_length: 2048, batch_size: 2048}
optimizer: {type: adamw, learning_rate: 0.0003, global_clipnorm: 1}
precision: {loss_scale: dynamic}
run: {arch: cs2, steps: 3, timing_only: true}
