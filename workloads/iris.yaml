name: iris
description: Fisher's irises in a 4-256-128-3 classifier, trained by SGD
model:
  input: {shape: [4]}
  layers:
    - {type: dense, name: hidden1, units: 256, activation: relu}
    - {type: dense, name: hidden2, units: 128, activation: relu}
    - {type: dense, name: logits, units: 3}
  loss: softmax_cross_entropy
data:
  csv: data/iris.csv
  label: species
  batch_size: 32
  shuffle: 1000
optimizer: {type: sgd, learning_rate: 0.005}
precision:
  loss_scale: dynamic
run:
  arch: cs2
  steps: 1000
