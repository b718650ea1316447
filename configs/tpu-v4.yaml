# Every value that is not here is assumed to be the TPU v3's. Marks are as in tpu-v3.yaml.
#
# [cloud]  cloud.google.com/tpu/docs/v4

base: tpu-v3
description: Google TPU v4, 2 cores with four 128 x 128 systolic arrays each, 32 GiB of HBM

clock_hz: 1050e6                # assumed: it gives the 275 TFLOP/s of [cloud]

fabric:
  link_bits: 16384              # assumed: one core can take all that HBM gives

pe:
  matrix_units: 4               # published [cloud]

hbm:
  bytes: 34_359_738_368         # published [cloud]
  bytes_per_second: 1.2e12      # published [cloud]
  cache_bytes: 134_217_728      # published [jax]: the common memory
  cache_bytes_per_second: 2.4e12  # assumed

cluster:
  dimensions: 3                 # published [cloud]
  most_chips: 4096              # published [cloud]
  link_bytes_per_second: 4.7e10 # assumed: [cloud]'s bisection of 24 TB/s over 512 links

energy:
  volts_at_hz: 1050e6           # assumed

# The runs that were measured on silicon, and the simulator's error on them (docs/figures.md).
# The TPUs' calibrated parameters were fitted to them, so expect more on others.
validated:
  tiled:
    model: a list of layers
    mode: train
    precision: mixed_bfloat16
    grid: whole
    parameters: [25_636_712, 25_636_712]
    batch_size: [2048, 2048]
    systems: [8, 8]
    runs: 1
    mean_error: 0.073
    worst_error: 0.073
