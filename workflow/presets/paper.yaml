summary: The paper's sizes, networks and hyperparameters.
seeds: 5
training_job: {threads: 4, mem_mb: 8000, runtime: 720}
cpu_job: {mem_mb: 4000, runtime: 240}
slurm: {}
dataset_job: {threads: 2, mem_mb: 4000, runtime: 120}
datasets: {}
conda_environment: cuda

gridworld:
  episodes_s: {train: 2000, validation: 400, test: 400}
  episodes_m: {train: 2000, validation: 200, test: 200}
  dsi: {max_length: 84}
  dsi_stable: {weigh_by_change: true}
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

seaquest:
  detector_seeds: 1
  dqn: {}
  dqn_job: {threads: 2, mem_mb: 6000, runtime: 1440}
  source_steps: 10000000
  games: {train: 8000, test: 2000}
  shard_games: 100
  dsi: {epochs: 2, batch_size: 16}
  dsi_stable: {epochs: 2}
  steps: 10000000

doorkey:
  seeds: 20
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
    evaluation_games: 20
  dqn_job: {threads: 1, mem_mb: 1500, runtime: 20}
  source_steps: 24000
  games: {train: 1000, test: 200}
  shard_games: 500
  window: 50
  dsi: {width: 0.25, epochs: 5, batch_size: 16, learning_rate: 1.0e-3}
  dsi_stable: {epochs: 5}
  steps: 24000

mujoco:
  seeds: 3
  episodes: {train: 32000, validation: 500, test: 500}
  shard_episodes: 2000
  dsi: {}
  dsi_stable: {}

benchmark:
  episodes: {train: 2000, validation: 400, test: 400}
  dsi: {}
  dsi_stable: {}
  criticality_episodes: 100
  criticality_stride: 1
  ablation_seeds: 3
