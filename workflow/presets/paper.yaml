summary: The paper's sizes, networks and hyperparameters.
seeds: 5
training_job: {threads: 4, mem_mb: 8000, runtime: 720}
cpu_job: {mem_mb: 4000, runtime: 240}
conda_environment: cuda

gridworld:
  dsi: {max_length: 84}
  followed_epochs: 20
  epochs_3dcnn: 20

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
  a3c:
    rollout_steps: 20
    learning_rate: 0.0001
    workers: 20
    gae_lambda: 1.0
    warm_up: 0
    envs_per_worker: 1
  a3c_job: {threads: 20, mem_mb: 40000, runtime: 1440}
  games: 100
  episodes: {train: 21500, validation: 500, test: 2000}
  shard_episodes: 1000
  attacked_episodes: 500

seaquest:
  detector_seeds: 1
  dqn: {envs: 20, evaluations: 100, evaluation_games: 100}
  dqn_job: {threads: 2, mem_mb: 6000, runtime: 1440}
  source_steps: 10000000
  games: {train: 8000, test: 2000}
  shard_games: 100
  dsi: {epochs: 2}
  steps: 10000000

doorkey:
  seeds: 20
  dqn: {evaluation_games: 20}
  games: {train: 1000, test: 200}

minatar: {game: seaquest, source_steps: 5000000, steps: 5000000, dqn_job: {runtime: 240}}

mujoco:
  seeds: 3
  episodes: {train: 32000, validation: 500, test: 500}
  shard_episodes: 2000

benchmark:
  episodes: {train: 2000, validation: 400, test: 400}
  criticality_episodes: 100
  criticality_stride: 1
  ablation_seeds: 3

task_defaults: {dqn_job: {mem_mb: 8000, runtime: 1440}, source_steps: 2000000, steps: 1000000}
