summary: Three seeds on the paper's numbers of episodes, with networks a quarter as wide.
seeds: 3
training_job: {threads: 1, mem_mb: 3000, runtime: 120}

gridworld:
  episodes_s: {train: 2000, validation: 400, test: 400}
  episodes_m: {train: 2000, validation: 200, test: 200}
  dsi: {width: 0.25, epochs: 12, learning_rate: 5.0e-4, max_length: 84}
  dsi_stable: {}
  epochs_3dcnn: 6
  sweep_seeds: 1
