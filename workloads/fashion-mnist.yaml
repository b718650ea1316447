# Needs Debian's package dataset-fashion-mnist.
name: fashion-mnist
description: Zalando's pictures of clothes in a 784-500-300-10 classifier, trained by Adam
model:
  input: {shape: [28, 28]}
  layers:
    - {type: flatten}
    - {type: dense, name: hidden1, units: 500, activation: relu}
    - {type: dense, name: hidden2, units: 300, activation: relu}
    - {type: dense, name: logits, units: 10}
  loss: softmax_cross_entropy
data:
  idx:
    images: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
    labels: /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz
  batch_size: 256
  shuffle: 60000
eval_data:
  idx:
    images: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
    labels: /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz
optimizer: {type: adam, learning_rate: 0.001}
precision:
  loss_scale: dynamic
run:
  arch: cs2
  steps: 1200
