# Each value is published (by the source in brackets), calibrated or assumed. docs/chips.md says
# what the keys mean. Figures are for one chip, which has two cores; product names count cores.
#
# [bfloat16]  cloud.google.com/tpu/docs/bfloat16
# [cloud]     cloud.google.com/tpu/docs/v3
# [jax]       github.com/jax-ml/jax, jax/_src/pallas/mosaic/tpu_info.py

description: Google TPU v3, 2 cores with two 128 x 128 systolic arrays each, 32 GiB of HBM

clock_hz: 940e6                 # assumed: it gives the 123 TFLOP/s of [cloud]

fabric:
  width: 2                      # published [cloud]
  height: 1
  link_bits: 8192               # assumed: one core can take all that HBM gives
  link_duty: 1                  # assumed
  colours: 24                   # assumed
  hop_latency: 1                # assumed
  ramp_latency: 2               # assumed
  buffer_flits: 2               # assumed
  route_switch_cycles: 0        # assumed: DMA needs no routes set up

pe:
  kind: systolic
  sram_bytes: 16_777_216        # published [jax]: the vector memory
  matrix_units: 2               # published [cloud]
  array_rows: 128               # published [cloud]
  array_cols: 128               # published [cloud]
  operand_bits: 16              # published [bfloat16]
  dataflow: ws                  # assumed
  double_buffered: true         # assumed
  takes_every_product: false    # assumed
  lanes: 128                    # published [jax]
  sublanes: 8                   # published [jax]
  lane_bits: 32                 # assumed: the lanes have no 16-bit arithmetic
  lane_granule: 128             # assumed: a row takes whole sublanes
  vector_alus: 2                # assumed
  lane_reduction_cycles: 8      # assumed: a sublane in each cycle
  divide_operations: 4          # assumed: a special unit's estimate, and its refinement
  transcendental_operations: 48 # calibrated on the training runs of docs/figures.md
  sram_bytes_per_cycle: 8192    # assumed: one register loaded and one stored
  result_latency: 1             # assumed
  dependent_cycles: 1           # assumed
  load_cycles: 3                # assumed
  issue_cycles: 1               # assumed
  setup_cycles: 16              # assumed
  launch_cycles: 8              # assumed
  task_switch_cycles: 3         # assumed
  branch_cycles: 3              # assumed
  kernel_cycles: 1000           # assumed: about a microsecond
  background_threads: 32        # assumed: DMAs under way
  input_queue_words: [4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4]    # assumed
  output_queue_words: [4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4]   # assumed

io:
  bytes_per_second: 1.6e10      # assumed: PCIe 3.0 x16

hbm:
  bytes: 34_359_738_368         # published [cloud]
  bytes_per_second: 9e11        # published [cloud]; [jax] has 8.25e11
  duty: 0.95                    # calibrated on the training runs of docs/figures.md
  latency_cycles: 500           # assumed
  cache_bytes: 0                # published [jax]
  cache_bytes_per_second: 0

cluster:
  dimensions: 2                 # published [cloud]
  most_chips: 1024              # published [cloud]
  link_bytes_per_second: 5e10   # assumed: [cloud]'s bisection of 6.4 TB/s over 64 links, both ways
  link_latency_seconds: 1e-6    # assumed

area:
  sram_um2_per_byte: 1          # assumed
  lane_um2: 12000               # assumed, with its registers
  multiplier_um2: 1500          # assumed
  control_um2: 5e6              # assumed
  link_um2_per_bit: 200         # assumed
  buffer_um2_per_bit: 3         # assumed
  fill: 0.5                     # assumed
  periphery_mm2: 150            # assumed

energy:
  volts: 0.8                    # assumed
  volts_at_hz: 940e6            # assumed, as the clock is
  volts_per_ghz: 0.4            # assumed
  add16_pj: 0.5                 # assumed
  add32_pj: 1.2                 # assumed
  multiply16_pj: 1.1            # assumed
  multiply32_pj: 4.2            # assumed
  matrix16_pj: 1.37             # calibrated on the most power, 262 W, in [cloud]
  matrix32_pj: 5.4              # assumed: a product and a sum in the lanes
  sram_pj_per_byte: 1.3         # assumed
  sram_pj_per_byte_mm: 0.7      # assumed
  hop_pj_per_bit: 0.05          # assumed
  hop_pj_per_bit_mm: 0.1        # assumed
  cache_pj_per_byte: 12         # assumed
  hbm_pj_per_byte: 40           # assumed: 5 pJ a bit
  host_pj_per_byte: 80          # assumed
  cluster_pj_per_byte: 80       # assumed
  leakage_watts_per_mm2: 0.05   # assumed
  clock_pj_per_mm2: 114         # calibrated on the least power, 123 W, in [cloud]
  port_idle_pj_per_byte: 20     # assumed
  system_watts: 15              # assumed

numerics:
  policy: mixed_bfloat16        # published [bfloat16]
  formats:
    bfloat16: {subnormals: flushed}   # published [bfloat16]
  matrix_format: bfloat16       # published [bfloat16]: even in a float32 model
  sums: float32                 # published [bfloat16]
  # It has no rule for loss scaling: bfloat16 has float32's range.

rules:
  - fixed-batch                 # published: XLA compiles for static shapes
  - bfloat16-not-float16        # published [bfloat16]
  - float32-output              # assumed to be good practice
  - format-on-chip

# The runs that were measured on silicon, and the simulator's error on them (docs/figures.md).
# The TPUs' calibrated parameters were fitted to them, so expect more on others.
validated:
  tiled:
    mode: train
    precision: mixed_bfloat16
    grid: whole
    parameters: [25_636_712, 336_226_108]
    batch_size: [448, 4096]
    systems: [16, 16]
    runs: 2
    mean_error: 0.015
    worst_error: 0.028
