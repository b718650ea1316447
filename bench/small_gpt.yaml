name: small-gpt
description: A GPT of 4 layers, 256 wide, for timing a training step beside PyTorch's
model:
  transformer: {family: gpt2, layers: 4, hidden: 256, heads: 4, vocab: 1024}
data:
  synthetic: true
  sequence_length: 128
  batch_size: 8
optimizer: {type: adam, learning_rate: 0.001}
precision:
  policy: mixed_float16
  loss_scale: dynamic
run:
  arch: cs2
