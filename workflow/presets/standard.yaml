summary: Three seeds on the paper's numbers of episodes, with networks a quarter as wide.
seeds: 3
training_job: {threads: 1, mem_mb: 3000, runtime: 120}
cpu_job: {mem_mb: 3000, runtime: 60}
slurm: {}
dataset_job: {threads: 2, mem_mb: 4000, runtime: 120}
datasets: {}

gridworld:
  episodes_s: {train: 2000, validation: 400, test: 400}
  episodes_m: {train: 2000, validation: 200, test: 200}
  dsi: {width: 0.25, epochs: 12, learning_rate: 5.0e-4, max_length: 84}
  dsi_stable: {weigh_by_change: true}
  epochs_3dcnn: 6
  sweep_seeds: 1

pong:
  policies:
    main: workflow/resources/pong/seed0.safetensors
    pong_m: [workflow/resources/pong/seed1.safetensors]
    other_seed: workflow/resources/pong/seed2.safetensors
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

seaquest:
  detector_seeds: 1
  dqn: {width: 0.5, learning_rate: 2.5e-4, target_every: 250, evaluations: 5}
  dqn_job: {threads: 1, mem_mb: 3000, runtime: 240}
  source_steps: 500000
  games: {train: 300, test: 50}
  shard_games: 50
  dsi: {width: 0.25, shrink: 2, epochs: 4, batch_size: 16, learning_rate: 5.0e-4}
  dsi_stable: {shrink: 2, epochs: 4}
  steps: 50000

doorkey:
  seeds: 5
  dqn:
    envs: 16
    learning_rate: 1.0e-3
    batch_size: 64
    buffer_size: 20000
    updates_per_step: 0.125
    target_every: 50
    discount: 0.95
    exploration_share: 0.5
    evaluations: 12
    evaluation_games: 10
  dqn_job: {threads: 1, mem_mb: 1500, runtime: 20}
  source_steps: 24000
  games: {train: 300, test: 60}
  shard_games: 500
  window: 50
  dsi: {width: 0.25, epochs: 5, batch_size: 16, learning_rate: 1.0e-3}
  dsi_stable: {epochs: 5}
  steps: 24000

mujoco:
  episodes: {train: 2000, validation: 96, test: 200}
  shard_episodes: 500
  dsi: {width: 0.25, epochs: 12, batch_size: 16, learning_rate: 1.0e-3}
  dsi_stable: {}

benchmark:
  episodes: {train: 1000, validation: 200, test: 200}
  dsi: {width: 0.25, epochs: 12, batch_size: 16, learning_rate: 1.0e-3}
  dsi_stable: {}
