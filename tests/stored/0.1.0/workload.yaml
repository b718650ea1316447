# Small, yet with windows, random draws, the optimizer's state and a loss scale that moves.
name: stored
model:
  input: {shape: [4, 1]}
  layers:
    - {type: conv1d, name: window, filters: 2, kernel_size: 2, activation: relu, use_bias: false}
    - {type: dropout, rate: 0.25}
    - {type: flatten}
    - {type: dense, name: head, units: 2, use_bias: false}
  loss: mean_squared_error
data: {rows: 20, batch_size: 4, shuffle: 8}
optimizer: {type: sgd, learning_rate: 0.05, momentum: 0.9}
precision: {loss_scale: dynamic, loss_scaling: {initial: 256, steps_per_increase: 4}}
run: {arch: cs2.yaml, grid: [2, 2], fidelity: stream, steps: 12}
