# Every value that is not here is assumed to be the CS-2's. Marks, [fabrica] and [sdk] are as in
# cs2.yaml. "Simulator" is a figure that [fabrica] measured on the vendor's simulator, not silicon.
#
# [alcf]   github.com/argonne-lcf/user-guides, docs/ai-testbed/cerebras/csl.md
# [clock]  github.com/happyandslow/agent-memory, projects/wse3-performance-model
# [sc24]   github.com/argonne-lcf/AIaccelerators-SC24-tutorial, "Slides/SC24 Cerebras SDK.pdf"
# [spmv]   github.com/hlrs-fcg/cerebras-spmv, docs/resident-spmv.md

base: cs2
description: Cerebras CS-3 (WSE-3), 755 x 1170 PEs of 48 KiB at 750 MHz

clock_hz: 750e6                 # published [clock]: measured against the host's

fabric:
  width: 755                    # published [alcf]: 762 x 1172, less 7 x 2 for the host-copy layer
  height: 1170                  # published [alcf]
  link_duty: 0.888889           # published [fabrica]: 8 wavelets take 9 cycles on silicon
  hop_latency: 2                # published [fabrica]: measured on silicon; [sc24] says 1
  ramp_latency: 5               # published [sc24]

pe:
  sram_bytes: 49152             # published [fabrica]
  runtime_bytes: 4176           # published [fabrica]: a minimal program
  lanes: 8                      # published [sdk]
  float32_multipliers: 1        # published [sdk]
  compare_lanes: 4              # published [sdk]: 4 or 8, by operation
  sram_bytes_per_cycle: 19.4    # calibrated on the 16- and 32-bit copies of [fabrica], on silicon
  result_latency: 2             # assumed to be dependent_cycles
  dependent_cycles: 2           # published [fabrica]: simulator
  load_cycles: 3                # calibrated on the scalar loop of [spmv]: 36.7 cycles a nonzero, less
                                # six operations and a branch, for six accesses to SRAM
  issue_cycles: 1               # published [fabrica]: simulator
  setup_cycles: 16              # published [fabrica]: 15 to 17 on silicon
  launch_cycles: 7              # published [fabrica]: simulator, from a send to its first wavelet
  task_switch_cycles: 3         # published [fabrica]: simulator, from a last wavelet to its task
  branch_cycles: 6              # published [fabrica]: simulator, a branch that is taken
  input_queue_words: [8, 8, 4, 4, 4, 4, 4, 4]   # published [sdk]
  output_queue_words: [8, 8, 8, 8, 8, 8, 8, 8]  # published [sdk]

io:
  bytes_per_second: 1.5e11      # published [sc24]: 1.2 Tb/s

area:
  sram_um2_per_byte: 0.33       # assumed for 5 nm, as are the next five
  lane_um2: 650                 # assumed
  multiplier_um2: 1300          # assumed
  control_um2: 5000             # assumed
  link_um2_per_bit: 70          # assumed
  buffer_um2_per_bit: 1.1       # assumed
  fill: 0.60482                 # calibrated on the 46,225 mm² of [sc24]

energy:
  volts_at_hz: 750e6            # published [clock]

# The runs that were measured on silicon, and the simulator's error on them (docs/figures.md).
validated:
  weight_streaming:
    model: transformer
    mode: train
    precision: mixed_cbfloat16
    grid: whole
    parameters: [6_049_711_185, 6_049_711_185]
    batch_size: [120, 120]
    sequence_length: [2048, 2048]
    systems: [1, 1]
    runs: 1
    mean_error: 0.125
    worst_error: 0.125
  broadcast:
    dtype: float32
    width: [2, 513]
    height: [1, 1]
    elements: [16, 256]
    runs: 10
    mean_error: 0.009
    worst_error: 0.050
  reduce:
    dtype: float32
    algorithm: chain
    width: [256, 256]
    height: [1, 1]
    elements: [1, 2048]
    runs: 2
    mean_error: 0.022
    worst_error: 0.027
