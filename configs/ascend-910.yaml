# The part of 2019 ("910A"), not the later Atlas A2. Each value is published (by the source in
# brackets), calibrated or assumed. docs/chips.md says what the keys mean.
#
# [adapter]   github.com/Ascend/tensorflow, tf_adapter/python/npu_bridge/estimator/npu:
#             npu_config.py, npu_loss_scale_manager.py and npu_loss_scale_optimizer.py
# [besthub]   besthub.dev, "Inside Huawei Ascend 910", a secondary source
# [hotchips]  Reports of the Hot Chips 2019 talk: anandtech.com/show/14756 and
#             vengineer.hatenablog.com/entry/2019/09/06/070000
# [infnan]    hiascend.com/document/detail/zh/Pytorch/600/apiref/Envvariables/Envir_004.html
# [toolkit]   The vendor toolkit's Ascend910A platform file, as third parties quote it

description: Huawei Ascend 910, 32 cores with a 16 x 16 x 16 cube each, 32 GiB of HBM

clock_hz: 1e9                   # assumed: it gives 262 TFLOP/s, and [besthub] has 256

fabric:
  width: 32                     # published [besthub]
  height: 1
  link_bits: 1024               # assumed
  link_duty: 1                  # assumed
  colours: 24                   # assumed
  hop_latency: 1                # assumed
  ramp_latency: 2               # assumed
  buffer_flits: 2               # assumed
  route_switch_cycles: 0        # assumed: DMA needs no routes set up

pe:
  kind: cube
  sram_bytes: 1_310_720         # L1's 1 MiB, published [toolkit]; a unified buffer of 256 KiB, assumed
  matrix_units: 1               # published [hotchips]
  array_rows: 16                # published [hotchips]
  array_cols: 16                # published [hotchips]
  array_depth: 16               # published [hotchips]
  operand_bits: 16              # published [hotchips]
  operand_buffer_bytes: 65536   # published [toolkit]: L0A and L0B
  result_buffer_bytes: 262144   # published [toolkit]: L0C
  buffer_bytes_per_cycle: 256   # assumed: the vector unit's width
  takes_every_product: false    # assumed
  lanes: 128                    # published [hotchips]: 2048 bits
  sublanes: 1                   # published [hotchips]
  lane_bits: 16                 # published [hotchips]
  lane_granule: 16              # assumed: blocks of 32 bytes
  vector_alus: 1                # assumed
  lane_reduction_cycles: 7      # assumed: a level of the tree in each cycle
  divide_operations: 4          # assumed
  transcendental_operations: 160 # calibrated on the training runs of docs/figures.md
  sram_bytes_per_cycle: 768     # assumed: two vectors read and one written
  result_latency: 1             # assumed
  dependent_cycles: 1           # assumed
  load_cycles: 3                # assumed
  issue_cycles: 1               # assumed
  setup_cycles: 16              # assumed
  launch_cycles: 8              # assumed
  task_switch_cycles: 3         # assumed
  branch_cycles: 3              # assumed
  kernel_cycles: 1000           # assumed: about a microsecond
  background_threads: 32        # assumed: transfers under way
  input_queue_words: [4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4]    # assumed
  output_queue_words: [4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4]   # assumed

io:
  bytes_per_second: 3.2e10      # published [hotchips]: PCIe 4.0 x16

hbm:
  bytes: 34_359_738_368         # assumed
  bytes_per_second: 1.2e12      # assumed
  duty: 0.6                     # calibrated on the training runs of docs/figures.md
  latency_cycles: 500           # assumed
  cache_bytes: 33_554_432       # published [toolkit]: L2
  cache_bytes_per_second: 4e12  # assumed: about what the cores' links carry

cluster:
  dimensions: 1                 # assumed: a ring
  most_chips: 4096              # assumed; a server has 8 [hotchips]
  link_bytes_per_second: 3e10   # published [hotchips]: HCCS, 240 Gbit/s
  link_latency_seconds: 2e-6    # assumed

area:
  sram_um2_per_byte: 0.42       # assumed
  lane_um2: 5000                # assumed
  multiplier_um2: 630           # assumed
  control_um2: 2e6              # assumed
  link_um2_per_bit: 100         # assumed
  buffer_um2_per_bit: 1.5       # assumed
  fill: 0.5                     # assumed
  periphery_mm2: 150            # assumed

energy:
  volts: 0.8                    # assumed
  volts_at_hz: 1e9              # assumed, as the clock is
  volts_per_ghz: 0.4            # assumed
  add16_pj: 0.25                # assumed
  add32_pj: 0.6                 # assumed
  multiply16_pj: 0.55           # assumed
  multiply32_pj: 2.1            # assumed
  matrix16_pj: 1.1              # calibrated on the 310 W of [besthub], for large products
  matrix32_pj: 2.7              # assumed
  sram_pj_per_byte: 0.65        # assumed
  sram_pj_per_byte_mm: 0.35     # assumed
  hop_pj_per_bit: 0.03          # assumed
  hop_pj_per_bit_mm: 0.06       # assumed
  cache_pj_per_byte: 6          # assumed
  hbm_pj_per_byte: 32           # assumed: 4 pJ a bit
  host_pj_per_byte: 80          # assumed
  cluster_pj_per_byte: 80       # assumed
  leakage_watts_per_mm2: 0.05   # assumed
  clock_pj_per_mm2: 100         # assumed
  port_idle_pj_per_byte: 20     # assumed
  system_watts: 15              # assumed

numerics:
  policy: mixed_float16         # published [hotchips]
  formats:
    float16: {overflow: saturate, nan: zero}    # published [infnan]
  matrix_format: float16        # published [hotchips]
  precision_mode: allow_fp32_to_fp16    # published [adapter]: the default in training
  sums: float32                 # assumed
  status_flag: true             # published [adapter]
  loss_scaling:                 # published [adapter], but for the two that it leaves to the user
    initial: 32768              # assumed
    steps_per_increase: 2000    # assumed
    minimum: 1
    maximum: 3.4e38
    overflows_per_decrease: 2
    decrease_factor: 0.8
    overflow_restarts_steps: true

rules:
  - matrix-format-required      # published [adapter]
  - format-on-chip

# The runs that were measured on silicon, and the simulator's error on them (docs/figures.md).
# Two parameters were fitted to these two runs, so expect far more on others.
validated:
  tiled:
    mode: train
    precision: mixed_float16
    grid: whole
    parameters: [25_636_712, 326_597_258]
    batch_size: [96, 256]
    systems: [1, 1]
    runs: 2
    mean_error: 0.003
    worst_error: 0.004
