# Version 1.5, which strides in the 3x3 convolutions. They have biases, as in Keras's ResNet50.
name: resnet50
description: ResNet-50 on synthetic 224x224 pictures, trained with momentum; timing only
model:
  input: {shape: [224, 224, 3]}
  blocks:
    normed:
      - {type: conv2d, name: conv, filters: $filters, kernel_size: $size, strides: $strides, padding: same}
      - {type: batch_normalization, name: bn, epsilon: 1.001e-5}
    bottleneck:
      - {block: normed, name: a, with: {filters: $narrow, size: 1, strides: 1}}
      - {type: relu, name: a_relu}
      - {block: normed, name: b, with: {filters: $narrow, size: 3, strides: $strides}}
      - {type: relu, name: b_relu}
      - {block: normed, name: c, with: {filters: $wide, size: 1, strides: 1}}
    projecting:
      - {block: bottleneck, name: main, with: {narrow: $narrow, wide: $wide, strides: $strides}}
      - {block: normed, name: skip, inputs: [input], with: {filters: $wide, size: 1, strides: $strides}}
      - {type: add, inputs: [main, skip]}
      - {type: relu, name: out}
    residual:
      - {block: bottleneck, name: main, with: {narrow: $narrow, wide: $wide, strides: 1}}
      - {type: add, inputs: [main, input]}
      - {type: relu, name: out}
    stage:
      - {block: projecting, name: block_0, with: {narrow: $narrow, wide: $wide, strides: $strides}}
      - {block: residual, name: block, repeat: $more, with: {narrow: $narrow, wide: $wide}}
  layers:
    - {block: normed, name: stem, with: {filters: 64, size: 7, strides: 2}}
    - {type: relu, name: stem_relu}
    - {type: max_pooling2d, name: stem_pool, pool_size: 3, strides: 2, padding: same}
    - {block: stage, name: conv2, with: {narrow: 64, wide: 256, strides: 1, more: 2}}
    - {block: stage, name: conv3, with: {narrow: 128, wide: 512, strides: 2, more: 3}}
    - {block: stage, name: conv4, with: {narrow: 256, wide: 1024, strides: 2, more: 5}}
    - {block: stage, name: conv5, with: {narrow: 512, wide: 2048, strides: 2, more: 2}}
    - {type: global_average_pooling2d, name: pool}
    - {type: dense, name: logits, units: 1000}
  loss: softmax_cross_entropy
data:
  synthetic: true
  batch_size: 64
optimizer: {type: sgd, learning_rate: 0.025, momentum: 0.9}
precision:
  loss_scale: dynamic
run:
  arch: cs2
  steps: 100
  timing_only: true
