# No real chip: the array of SCALE-Sim, which does not overlap its folds. Its memory and host are so
# fast that it hardly waits for them; lower hbm.bytes_per_second to see it stall.
# Every value is assumed, and those that are not here are the TPU v3's.
# Its area and power are mostly those of its gigabyte of SRAM; lower pe.sram_bytes to compare arrays.

base: tpu-v3
description: One plain systolic array, 128 x 128 and weight stationary unless changed

clock_hz: 1e9

fabric:
  width: 1
  link_bits: 65536

pe:
  sram_bytes: 1_073_741_824
  matrix_units: 1
  array_rows: 128
  array_cols: 128
  operand_bits: 32
  dataflow: ws
  double_buffered: false
  takes_every_product: true
  setup_cycles: 0
  kernel_cycles: 0

io:
  bytes_per_second: 1e13

hbm:
  bytes_per_second: 1e13
  duty: 1
  latency_cycles: 0

energy:
  port_idle_pj_per_byte: 0

numerics:
  policy: mixed_bfloat16
  formats:
    bfloat16: {subnormals: kept}
    float16: {}
  matrix_format: null           # the cells multiply float32 too

rules: [fixed-batch, format-on-chip]
