summary: Every kind of job once, at a size too small to learn anything.
seeds: 1
training_job: {threads: 1, mem_mb: 2000, runtime: 10}

gridworld:
  episodes_s: {train: 16, validation: 8, test: 8}
  episodes_m: {train: 16, validation: 8, test: 8}
  dsi: {width: 0.0625, epochs: 1, batch_size: 16}
  dsi_stable: {width: 0.0625, epochs: 1}
  epochs_3dcnn: 1
  sweep: {compactness_weight: [0.005, 0.01], importance_weight: [1], reverse_weight: [2]}
  sweep_seeds: 1
