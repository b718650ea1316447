# Each value is published (by the source in brackets), calibrated or assumed. docs/chips.md says
# what the keys mean.
#
# [collectives]  arXiv:2404.15888
# [fabrica]      github.com/luozoupi/FABRICA-CUDA2CSL-Optmization-Benchmark-and-Agentic-Framework,
#                docs/PERFORMANCE_MODEL.md
# [fft]          arXiv:2209.15040
# [formats]      docs.cerebras.net, "CS-1 data formats"
# [glossary]     cerebras.net/glossary/memoryx
# [hotchips]     The Hot Chips 34 talk, as besthub.dev retells it in "Inside Cerebras Architecture"
# [limitations]  docs.cerebras.net, release 1.6.0, "Limitations of the CerebrasEstimator"
# [linley]       linleygroup.com, newsletters 6062 and 6363
# [modelzoo]     github.com/Cerebras/modelzoo, R_1.6.0, modelzoo/common/tf/optimizers/LossScale.py
# [power]        arXiv:2204.03775, by a third party's summary
# [pytorch]      the package cerebras_pytorch 2.10.0, cerebras/pytorch/amp/grad_scaler.py
# [sdk]          sdk.cerebras.net: computing-with-cerebras, csl/language/dsds, csl/language/appendix
# [spada]        github.com/spcl/spada, samples/benchmarks/plots/plot_roofline.py
# [spmm]         github.com/pr0f3ss/SpMM_Cerebras, benchmarks/COO_benchmark.csv
# [trilabs]      github.com/CerebrasResearch/Cerebras-Trilabs, MD/CS2-AD-AE/appendix
# [whitepaper]   Cerebras's white paper on its SDK; a copy is in github.com/pr0f3ss/SpMM_Cerebras

description: Cerebras CS-2 (WSE-2), 750 x 994 PEs of 48 KiB at 850 MHz

clock_hz: 850e6                 # published [trilabs]; the nominal clock is 1.1 GHz

fabric:
  width: 750                    # published [spada]: what the host-copy layer leaves of 757 x 996
  height: 994                   # published [spada]
  link_bits: 32                 # published [whitepaper]
  link_duty: 1                  # published [collectives]: a wavelet in every cycle
  colours: 24                   # published [sdk]
  hop_latency: 1                # published [whitepaper]
  ramp_latency: 2               # published [collectives]
  buffer_flits: 2               # assumed
  route_switch_cycles: 30       # published [fft]: about 30

pe:
  sram_bytes: 49152             # published [sdk]
  runtime_bytes: 4176           # assumed to be the CS-3's
  instruction_bytes: 16         # assumed
  lanes: 4                      # published [sdk]
  float32_multipliers: 1        # published [sdk]
  compare_lanes: 1              # published [sdk]
  divide_operations: 8          # assumed
  transcendental_operations: 12 # assumed
  sram_banks: 4                 # published [sdk]: of eight, those alike modulo 4 clash
  sram_bytes_per_cycle: 9.8     # calibrated on the float32 axpy runs of [spmm]; the peak is 24
  result_latency: 1             # published [collectives]
  dependent_cycles: 2           # assumed to be the CS-3's
  load_cycles: 3                # assumed to be the CS-3's
  issue_cycles: 1               # assumed to be the CS-3's
  setup_cycles: 16              # assumed to be the CS-3's
  launch_cycles: 7              # assumed to be the CS-3's
  task_switch_cycles: 3         # assumed to be the CS-3's
  data_task_cycles: 3           # calibrated on the training runs of docs/figures.md
  branch_cycles: 6              # assumed to be the CS-3's
  background_threads: 8         # published [fabrica]
  input_queue_words: [6, 6, 4, 4, 2, 2, 2, 2]   # published [sdk]
  output_queue_words: [2, 2, 6, 6, 2, 2]        # published [sdk]

io:
  bytes_per_second: 1.5e11      # published [fft]: 1.2 Tb/s
  store_bytes_per_second: 4e11  # assumed
  store_bytes: 4e12             # published [glossary]: the smallest MemoryX
  store_layer_seconds: 5.5e-4   # calibrated on the training runs of docs/figures.md
  tree_level_seconds: 2e-6      # assumed

area:
  sram_um2_per_byte: 0.3866     # published [hotchips]: half of a tile of 38,000
  lane_um2: 1000                # assumed
  multiplier_um2: 2000          # assumed
  control_um2: 7494             # calibrated: the rest of that tile
  link_um2_per_bit: 100         # assumed
  buffer_um2_per_bit: 1.5       # assumed
  fill: 0.61285                 # calibrated on the wafer's 46,225 mm² [linley]
  periphery_mm2: 0              # assumed

energy:
  volts: 0.75                   # assumed
  volts_at_hz: 850e6            # published [trilabs]
  volts_per_ghz: 0.4            # assumed
  add16_pj: 0.5                 # calibrated, in assumed ratios with the next seven, on the
                                # 22.8 kW under load of [power]
  add32_pj: 1.2                 # calibrated likewise
  multiply16_pj: 1.1            # calibrated likewise
  multiply32_pj: 4.2            # calibrated likewise
  sram_pj_per_byte: 1           # calibrated likewise
  sram_pj_per_byte_mm: 7        # calibrated likewise
  hop_pj_per_bit: 0.17          # calibrated likewise
  hop_pj_per_bit_mm: 0.35       # calibrated likewise
  host_pj_per_byte: 160         # assumed: 20 pJ a bit
  store_pj_per_byte: 160        # assumed
  cluster_pj_per_byte: 160      # assumed
  leakage_watts_per_mm2: 0.1    # assumed
  clock_pj_per_mm2: 215         # calibrated on the 16.1 kW at idle of [power]
  port_idle_pj_per_byte: 100    # assumed
  system_watts: 3000            # assumed

numerics:
  policy: mixed_float16         # published [formats]
  formats:
    float16: {}                 # published [formats]
    cbfloat16: {}               # published [formats]
    bfloat16: {}                # published: in later releases of the software
  loss_scaling:                 # published [modelzoo]
    initial: 32768
    minimum: 6.103515625e-5     # 2^-14
    maximum: 32768
    steps_per_increase: 2000
    overflow_tolerance: 0.05
    variants:
      pytorch:                  # published [pytorch]
        initial: maximum
        overflow_tolerance: 0
        maximum_by_format: {cbfloat16: 2147483648}    # 2^31

rules:
  - mixed-precision-required    # published [formats]
  - fixed-batch                 # published [limitations]
  - infinite-dataset            # published [limitations]
  - steps-required              # published [limitations]
  - format-on-chip

# The runs that were measured on silicon, and the simulator's error on them (docs/figures.md).
validated:
  pipeline:
    model: transformer
    mode: train
    precision: mixed_float16
    grid: whole
    parameters: [336_226_108, 336_226_108]
    batch_size: [1024, 1024]
    sequence_length: [128, 128]
    systems: [1, 1]
    runs: 1
    mean_error: 0.189
    worst_error: 0.189
  weight_streaming:
    model: transformer
    mode: train
    precision: mixed_float16
    grid: whole
    parameters: [109_483_778, 12_853_386_240]
    batch_size: [128, 8192]
    sequence_length: [128, 2048]
    systems: [1, 1]
    runs: 7
    mean_error: 0.089
    worst_error: 0.188
  axpy:
    dtype: float32
    width: [1, 1]
    height: [1, 1]
    elements: [68, 260]
    count: [103, 245]
    runs: 10
    mean_error: 0.012
    worst_error: 0.028
