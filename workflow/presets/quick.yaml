summary: One seed, few episodes and narrow networks. A first look, not a reproduction.
seeds: 1
training_job: {threads: 1, mem_mb: 2000, runtime: 20}

gridworld:
  episodes_s: {train: 400, validation: 200, test: 200}
  episodes_m: {train: 400, validation: 100, test: 100}
  dsi: {width: 0.25, epochs: 5, batch_size: 16, learning_rate: 1.0e-3}
  dsi_stable: {}
  epochs_3dcnn: 2
  sweep_seeds: 1
