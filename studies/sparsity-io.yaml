description: What sparse weights gain, against the bandwidth that streams them
workload: llama-7b
set: {model.transformer.layers: 8, data.batch_size: 64, run.execution: weight_streaming}
vary:
  model.weight_sparsity: [0, 0.5, 0.75, 0.9]
  arch.io.bytes_per_second: {from: 9.375e9, to: 6e11, factor: 4}
objectives:
  maximize: [performance.samples_per_second]
  minimize: [arch.io.bytes_per_second, model.weight_sparsity]
