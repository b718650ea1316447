# The widths of Ronneberger, Fischer and Brox (2015), but padded, so that no skip needs cropping.
name: unet
description: U-Net that labels each pixel of synthetic 256x256 pictures; timing only
model:
  input: {shape: [256, 256, 1]}
  blocks:
    convolutions:
      - {type: conv2d, name: conv, repeat: 2, filters: $filters, kernel_size: 3, padding: same,
         activation: relu, kernel_initializer: he_normal}
    down:
      - {type: max_pooling2d, name: pool}
      - {block: convolutions, name: then, with: {filters: $filters}}
    up:  # reads the level below, and the skip
      - {type: conv2d_transpose, name: grow, filters: $filters, kernel_size: 2, strides: 2}
      - {type: concatenate, name: join, inputs: [input_1, grow]}
      - {block: convolutions, name: then, with: {filters: $filters}}
  layers:
    - {block: convolutions, name: down0, with: {filters: 64}}
    - {block: down, name: down1, with: {filters: 128}}
    - {block: down, name: down2, with: {filters: 256}}
    - {block: down, name: down3, with: {filters: 512}}
    - {block: down, name: down4, with: {filters: 1024}}
    - {block: up, name: up3, inputs: [down4, down3], with: {filters: 512}}
    - {block: up, name: up2, inputs: [up3, down2], with: {filters: 256}}
    - {block: up, name: up1, inputs: [up2, down1], with: {filters: 128}}
    - {block: up, name: up0, inputs: [up1, down0], with: {filters: 64}}
    - {type: conv2d, name: logits, filters: 2, kernel_size: 1}
  loss: softmax_cross_entropy
data:
  synthetic: true
  batch_size: 16
optimizer: {type: adam, learning_rate: 0.0001}
precision:
  loss_scale: dynamic
run:
  arch: cs2
  steps: 100
  timing_only: true
