name: tiny-gpt
description: A two-layer GPT that learns a page of text by heart, byte by byte
model:
  transformer: {family: gpt2, layers: 2, hidden: 64, heads: 4, vocab: 128}
data: {text: data/wafer.txt, sequence_length: 32, batch_size: 16, shuffle: 64}
optimizer:
  type: adamw
  learning_rate:
    type: cosine_decay
    initial_learning_rate: 0
    warmup_target: 0.005
    warmup_steps: 20
    decay_steps: 280
  global_clipnorm: 1
precision: {loss_scale: dynamic}
run: {arch: cs2, steps: 300}
