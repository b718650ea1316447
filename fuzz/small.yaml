name: small
description: What the fuzzer's data, weights and checkpoints are read for
model:
  input: {shape: [4]}
  layers:
    - {type: dense, name: logits, units: 3}
  loss: softmax_cross_entropy
data: {rows: 8, batch_size: 2}
optimizer: {type: sgd, momentum: 0.9}
run: {steps: 2, grid: [2, 2], fidelity: stream}
