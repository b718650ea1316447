# The keys of each kind of workload, under a shipped one of that kind.
iris:
  "": [name, description, model, data, eval_data, optimizer, precision, run, arch]
  model.: [input, inputs, layers, blocks, outputs, loss, transformer, from, weights, weight_sparsity]
  model.input.: [shape, name, dtype]
  model.layers.0.: [type, name, inputs, trainable, shares, frozen, computed, exact, repeat]
  data.: [csv, idx, hdf5, text, synthetic, label, features, sequence_length, batch_size, shuffle,
          repeat, drop_remainder]
  optimizer.: [type, learning_rate, momentum, nesterov, clipvalue, clipnorm, global_clipnorm]
  precision.: [policy, layers, loss_scale, loss_scaling, accumulate, rounding, precision_mode]
  run.: [arch, mode, steps, seed, fidelity, timing_only, execution, systems, grid, model_dir,
         compile_dir, trace, vcd, vcd_tiles, vcd_cycles, save_checkpoints_steps,
         log_step_count_steps, on_rule_error]
tiny-gpt:
  model.transformer.: [family, layers, hidden, heads, ffn, vocab, head]
reduce:
  kernel.: [type, algorithm, grid, elements, dtype]
uniform-traffic:
  traffic.: [pattern, grid, rate, packet_flits, cycles]
