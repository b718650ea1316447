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

area:
  sram_um2_per_byte: 0.42       # assumed
  lane_um2: 5000                # assumed
  multiplier_um2: 630           # assumed
  control_um2: 2e6              # assumed
  link_um2_per_bit: 100         # assumed
  buffer_um2_per_bit: 1.5       # assumed

energy:
  volts_at_hz: 1050e6           # assumed, as the clock is
  add16_pj: 0.25                # assumed
  add32_pj: 0.6                 # assumed
  multiply16_pj: 0.55           # assumed
  multiply32_pj: 2.1            # assumed
  matrix16_pj: 0.33             # calibrated on the most power, 192 W, in [cloud]
  matrix32_pj: 2.7              # assumed
  sram_pj_per_byte: 0.65        # assumed
  sram_pj_per_byte_mm: 0.35     # assumed
  hop_pj_per_bit: 0.03          # assumed
  hop_pj_per_bit_mm: 0.06       # assumed
  cache_pj_per_byte: 6          # assumed
  hbm_pj_per_byte: 32           # assumed: 4 pJ a bit
  leakage_watts_per_mm2: 0.03   # assumed
  clock_pj_per_mm2: 54          # calibrated on the least power, 90 W, in [cloud]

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
