description: How large a batch must be for more wafers to pay
workload: gpt2-small
vary:
  run.systems: {from: 1, to: 16, factor: 2}
  data.batch_size: {from: 64, to: 4096, factor: 4}
objectives:
  maximize: [performance.samples_per_second]
  minimize: [energy.joules_per_sample]
