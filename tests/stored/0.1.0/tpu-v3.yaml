description: Google TPU v3, 2 cores with two 128 x 128 systolic arrays each, 32 GiB
  of HBM
clock_hz: 940e6
fabric: {width: 2, height: 1, link_bits: 8192, link_duty: 1, colours: 24, hop_latency: 1,
  ramp_latency: 2, buffer_flits: 2, route_switch_cycles: 0}
pe:
  kind: systolic
  sram_bytes: 16777216
  matrix_units: 2
  array_rows: 128
  array_cols: 128
  operand_bits: 16
  dataflow: ws
  double_buffered: true
  takes_every_product: false
  lanes: 128
  sublanes: 8
  lane_bits: 32
  lane_granule: 128
  vector_alus: 2
  lane_reduction_cycles: 8
  divide_operations: 4
  transcendental_operations: 48
  sram_bytes_per_cycle: 8192
  result_latency: 1
  dependent_cycles: 1
  load_cycles: 3
  issue_cycles: 1
  setup_cycles: 16
  launch_cycles: 8
  task_switch_cycles: 3
  branch_cycles: 3
  kernel_cycles: 1000
  background_threads: 32
  input_queue_words: [4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4]
  output_queue_words: [4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4]
io: {bytes_per_second: 1.6e10}
hbm: {bytes: 34359738368, bytes_per_second: 9e11, duty: 0.95, latency_cycles: 500,
  cache_bytes: 0, cache_bytes_per_second: 0}
cluster: {dimensions: 2, most_chips: 1024, link_bytes_per_second: 5e10, link_latency_seconds: 1e-6}
area: {sram_um2_per_byte: 1, lane_um2: 12000, multiplier_um2: 1500, control_um2: 5e6,
  link_um2_per_bit: 200, buffer_um2_per_bit: 3, fill: 0.5, periphery_mm2: 150}
energy: {volts: 0.8, volts_at_hz: 940e6, volts_per_ghz: 0.4, add16_pj: 0.5, add32_pj: 1.2,
  multiply16_pj: 1.1, multiply32_pj: 4.2, matrix16_pj: 1.37, matrix32_pj: 5.4, sram_pj_per_byte: 1.3,
  sram_pj_per_byte_mm: 0.7, hop_pj_per_bit: 0.05, hop_pj_per_bit_mm: 0.1, cache_pj_per_byte: 12,
  hbm_pj_per_byte: 40, host_pj_per_byte: 80, cluster_pj_per_byte: 80, leakage_watts_per_mm2: 0.05,
  clock_pj_per_mm2: 114, port_idle_pj_per_byte: 20, system_watts: 15}
numerics:
  policy: mixed_bfloat16
  formats:
    bfloat16: {subnormals: flushed}
  matrix_format: bfloat16
  sums: float32
rules: [fixed-batch, bfloat16-not-float16, float32-output, format-on-chip]
