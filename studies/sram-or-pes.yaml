description: More SRAM in each PE or more PEs, on a wafer of the CS-2's area
workload: bert-large
vary:
  arch.pe.sram_bytes: [8192, 12288, 16384, 24576, 32768, 49152, 65536, 98304, 196608]
  data.batch_size: [256, 4096]
hold: area.mm2
objectives:
  maximize: [performance.samples_per_second]
  minimize: [energy.joules_per_sample]
