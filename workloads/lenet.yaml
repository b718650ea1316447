# Needs Debian's package dataset-fashion-mnist.
name: lenet
description: LeNet-5 with ReLU and max pooling, on Zalando's pictures of clothes
model:
  input: {shape: [28, 28, 1]}
  layers:
    - {type: conv2d, name: conv1, filters: 6, kernel_size: 5, padding: same, activation: relu,
       kernel_initializer: he_uniform}
    - {type: max_pooling2d, name: pool1}
    - {type: conv2d, name: conv2, filters: 16, kernel_size: 5, activation: relu,
       kernel_initializer: he_uniform}
    - {type: max_pooling2d, name: pool2}
    - {type: flatten}
    - {type: dense, name: hidden1, units: 120, activation: relu, kernel_initializer: he_uniform}
    - {type: dense, name: hidden2, units: 84, activation: relu, kernel_initializer: he_uniform}
    - {type: dense, name: logits, units: 10}
  loss: softmax_cross_entropy
data:
  idx:
    images: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
    labels: /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz
  batch_size: 64
  shuffle: 60000
eval_data:
  idx:
    images: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
    labels: /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz
optimizer:
  type: adam
  learning_rate:
    {type: cosine_decay, initial_learning_rate: 0.001, warmup_target: 0.006, warmup_steps: 100,
     decay_steps: 1900}
precision:
  loss_scale: dynamic
run:
  arch: cs2
  steps: 2000
