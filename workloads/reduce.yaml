name: reduce
description: A kernel that sums 64 words from each of 64 x 64 PEs, by the best algorithm
kernel:
  type: reduce
  grid: [64, 64]
  elements: 64
  algorithm: auto
run:
  arch: cs2
