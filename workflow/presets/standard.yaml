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

pong:
  policies:
    main: workflow/resources/pong/seed0.safetensors
    pong_m: [workflow/resources/pong/seed1.safetensors]
    other_seed: null
    other_steps: workflow/resources/pong/seed0-earlier.safetensors
    other_architecture: workflow/resources/pong/seed3-wide.safetensors
  a3c:
    workers: 2
    envs_per_worker: 16
    rollout_steps: 8
    learning_rate: 5.0e-4
    warm_up: 300000
    gae_lambda: 0.92
  a3c_job: {threads: 2, mem_mb: 3000, runtime: 600}
  actions: greedy
  games: 32
  episodes: {train: 2000, validation: 96, test: 200}
  shard_episodes: 500
  attacked_episodes: 200
  dsi:
    max_length: 200
    length_jitter: 50
    batch_size: 16
    reverse_loss: squared
    reverse_weight: 1
    width: 0.25
    shrink: 3
    epochs: 8
    learning_rate: 5.0e-4
  dsi_stable: {length_jitter: 50, shrink: 3}
