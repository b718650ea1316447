description: 1,000 of the 36,000 ways to build a wafer for BERT-base; some do not fit
workload: bert-base
vary:
  arch.pe.sram_bytes: [5120, 8192, 16384, 32768, 49152, 65536, 98304, 131072]
  arch.pe.lanes: [2, 4, 8, 16]
  arch.fabric.link_bits: [16, 32, 64]
  arch.fabric.hop_latency: [1, 2, 4]
  arch.io.bytes_per_second: {from: 3.75e10, to: 6e11, factor: 2}
  data.batch_size: {from: 64, to: 16384, factor: 4}
points:
  - {arch.fabric.width: 125, arch.fabric.height: 125}
  - {arch.fabric.width: 250, arch.fabric.height: 250}
  - {arch.fabric.width: 500, arch.fabric.height: 500}
  - {arch.fabric.width: 750, arch.fabric.height: 994}
  - {arch.fabric.width: 1000, arch.fabric.height: 1200}
sample: 1000
objectives:
  maximize: [performance.samples_per_second]
  minimize: [energy.watts, area.mm2]
