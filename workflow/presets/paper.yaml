summary: The paper's sizes, networks and hyperparameters.
seeds: 5
training_job: {threads: 4, mem_mb: 8000, runtime: 720}

gridworld:
  episodes_s: {train: 2000, validation: 400, test: 400}
  episodes_m: {train: 2000, validation: 200, test: 200}
  dsi: {max_length: 84}
  dsi_stable: {}
  epochs_3dcnn: 20
  sweep_seeds: 1
