summary: One seed, few episodes and narrow networks. A first look, not a reproduction.
seeds: 1
training_job: {threads: 1, mem_mb: 2000, runtime: 20}

gridworld:
  episodes_s: {train: 400, validation: 200, test: 200}
  episodes_m: {train: 400, validation: 100, test: 100}
  dsi: {width: 0.25, epochs: 5, batch_size: 16, learning_rate: 1.0e-3}
  dsi_stable: {}
  epochs_3dcnn: 2
  sweep:
    compactness_weight: [0.001, 0.005, 0.01]
    importance_weight: [0.5, 1, 1.5]
    reverse_weight: [1.5, 2, 2.5]
  sweep_seeds: 1

pong:
  policies:
    main: workflow/resources/pong/seed0.safetensors
    pong_m: [workflow/resources/pong/seed1.safetensors]
    other_seed: null
    other_steps: workflow/resources/pong/seed0-earlier.safetensors
    other_architecture: workflow/resources/pong/seed3-wide.safetensors
    demonstration: {seed: 4, steps: 40000}
  a3c:
    workers: 2
    envs_per_worker: 16
    rollout_steps: 8
    learning_rate: 5.0e-4
    warm_up: 300000
    gae_lambda: 0.92
  a3c_job: {threads: 2, mem_mb: 3000, runtime: 20}
  actions: greedy
  games: 4
  episodes: {train: 400, validation: 32, test: 64}
  shard_episodes: 200
  attacked_episodes: 64
  transfer_budgets: [10]
  dsi:
    max_length: 200
    length_jitter: 50
    batch_size: 16
    reverse_loss: squared
    reverse_weight: 1
    width: 0.25
    shrink: 3
    epochs: 4
    learning_rate: 1.0e-3
  dsi_stable: {length_jitter: 50, shrink: 3, epochs: 4}
