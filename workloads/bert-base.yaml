name: bert-base
description: BERT-base in pretraining, 110 M parameters; timing only
model:
  transformer: {family: bert, layers: 12, hidden: 768, heads: 12, ffn: 3072, vocab: 30522}
data: {sequence_length: 128, batch_size: 256}
optimizer: {type: adamw, learning_rate: 0.0001, global_clipnorm: 1}
precision: {loss_scale: dynamic}
run: {arch: cs2, execution: weight_streaming, steps: 3, timing_only: true}
