name: bert-large
description: BERT-large in pretraining, 336 M parameters; timing only
model:
  transformer: {family: bert, layers: 24, hidden: 1024, heads: 16, ffn: 4096, vocab: 30522}
data: {sequence_length: 128, batch_size: 1024}
optimizer: {type: adamw, learning_rate: 0.0001, global_clipnorm: 1}
precision: {loss_scale: dynamic}
run: {arch: cs2, execution: weight_streaming, steps: 3, timing_only: true}
