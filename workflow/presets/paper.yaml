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

pong:
  seeds: 3
  policies:
    main: {seed: 0, steps: 80000000}
    pong_m:
      - {seed: 1, steps: 80000000}
      - {seed: 2, steps: 80000000}
      - {seed: 3, steps: 80000000}
      - {seed: 4, steps: 80000000}
      - {seed: 5, steps: 80000000}
      - {seed: 6, steps: 80000000}
      - {seed: 7, steps: 80000000}
      - {seed: 8, steps: 80000000}
      - {seed: 9, steps: 80000000}
    other_seed: {seed: 10, steps: 40000000}
    other_steps: {seed: 0, steps: 40000000}
    other_architecture: {seed: 11, steps: 40000000, channels: 64}
  a3c: {}
  a3c_job: {threads: 20, mem_mb: 40000, runtime: 1440}
  actions: greedy
  games: 100
  episodes: {train: 21500, validation: 500, test: 2000}
  shard_episodes: 1000
  attacked_episodes: 500
  dsi:
    max_length: 200
    length_jitter: 50
    batch_size: 16
    reverse_loss: squared
    reverse_weight: 1
  dsi_stable: {length_jitter: 50}
