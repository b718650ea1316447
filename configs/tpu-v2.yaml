# Every value that is not here is assumed to be the TPU v3's. Marks are as in tpu-v3.yaml.
#
# [cloud]  cloud.google.com/tpu/docs/v2

base: tpu-v3
description: Google TPU v2, 2 cores with a 128 x 128 systolic array each, 16 GiB of HBM

clock_hz: 700e6                 # assumed: it gives the 45.9 TFLOP/s of [jax]

pe:
  matrix_units: 1               # assumed, likewise

hbm:
  bytes: 17_179_869_184         # published [jax]
  bytes_per_second: 7.16e11     # published [jax]

cluster:
  dimensions: 2                 # assumed
  most_chips: 256               # published [cloud]

energy:
  volts_at_hz: 700e6            # assumed, as the clock is

# The runs that were measured on silicon, and the simulator's error on them (docs/figures.md).
# The TPUs' calibrated parameters were fitted to them, so expect more on others.
validated:
  tiled:
    model: a list of layers
    mode: train
    precision: mixed_bfloat16
    grid: whole
    parameters: [25_636_712, 25_636_712]
    batch_size: [1024, 1024]
    systems: [4, 4]
    runs: 1
    mean_error: 0.057
    worst_error: 0.057
