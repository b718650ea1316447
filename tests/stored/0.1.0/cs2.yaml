description: Cerebras CS-2 (WSE-2), 750 x 994 PEs of 48 KiB at 850 MHz
clock_hz: 850e6
fabric: {width: 750, height: 994, link_bits: 32, link_duty: 1, colours: 24, hop_latency: 1,
  ramp_latency: 2, buffer_flits: 2, route_switch_cycles: 30}
pe:
  sram_bytes: 49152
  runtime_bytes: 4176
  instruction_bytes: 16
  lanes: 4
  float32_multipliers: 1
  compare_lanes: 1
  divide_operations: 8
  transcendental_operations: 12
  sram_banks: 4
  sram_bytes_per_cycle: 9.8
  result_latency: 1
  dependent_cycles: 2
  load_cycles: 3
  issue_cycles: 1
  setup_cycles: 16
  launch_cycles: 7
  task_switch_cycles: 3
  data_task_cycles: 3
  branch_cycles: 6
  background_threads: 8
  input_queue_words: [6, 6, 4, 4, 2, 2, 2, 2]
  output_queue_words: [2, 2, 6, 6, 2, 2]
io: {bytes_per_second: 1.5e11, store_bytes_per_second: 4e11, store_bytes: 4e12, store_layer_seconds: 0.00055,
  tree_level_seconds: 2e-6}
area: {sram_um2_per_byte: 0.3866, lane_um2: 1000, multiplier_um2: 2000, control_um2: 7494,
  link_um2_per_bit: 100, buffer_um2_per_bit: 1.5, fill: 0.61285, periphery_mm2: 0}
energy: {volts: 0.75, volts_at_hz: 850e6, volts_per_ghz: 0.4, add16_pj: 0.5, add32_pj: 1.2,
  multiply16_pj: 1.1, multiply32_pj: 4.2, sram_pj_per_byte: 1, sram_pj_per_byte_mm: 7,
  hop_pj_per_bit: 0.17, hop_pj_per_bit_mm: 0.35, host_pj_per_byte: 160, store_pj_per_byte: 160,
  cluster_pj_per_byte: 160, leakage_watts_per_mm2: 0.1, clock_pj_per_mm2: 215, port_idle_pj_per_byte: 100,
  system_watts: 3000}
numerics:
  policy: mixed_float16
  formats:
    float16: {}
    cbfloat16: {}
    bfloat16: {}
  loss_scaling:
    initial: 32768
    minimum: 6.103515625e-05
    maximum: 32768
    steps_per_increase: 2000
    overflow_tolerance: 0.05
    variants:
      pytorch:
        initial: maximum
        overflow_tolerance: 0
        maximum_by_format: {cbfloat16: 2147483648}
rules: [mixed-precision-required, fixed-batch, infinite-dataset, steps-required, format-on-chip]
