summary: One seed, few episodes and narrow networks. A first look, not a reproduction.
seeds: 1
training_job: {threads: 1, mem_mb: 2000, runtime: 20}
cpu_job: {mem_mb: 2000, runtime: 20}
slurm: {}
dataset_job: {threads: 2, mem_mb: 4000, runtime: 120}
datasets: {}

gridworld:
  episodes_s: {train: 400, validation: 200, test: 200}
  episodes_m: {train: 400, validation: 100, test: 100}
  dsi: {width: 0.25, epochs: 5, batch_size: 16, learning_rate: 1.0e-3}
  dsi_stable: {weigh_by_change: true}
  peers: []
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
    other_seed: workflow/resources/pong/seed2.safetensors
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
  peers: []

seaquest:
  dqn: {width: 0.25, envs: 4, buffer_size: 10000, target_every: 100, evaluations: 2, evaluation_games: 2}
  dqn_job: {threads: 1, mem_mb: 2000, runtime: 20}
  source_steps: 2000
  games: {train: 16, test: 4}
  shard_games: 16
  dsi: {width: 0.25, shrink: 3, epochs: 2, batch_size: 16, learning_rate: 1.0e-3}
  dsi_stable: {}
  steps: 2000
  lookaheads: [1-step, 3-step, 5-step, random, dsi, dsi-no-orthogonal, forecast]

doorkey:
  dqn:
    envs: 16
    learning_rate: 1.0e-3
    batch_size: 64
    buffer_size: 20000
    updates_per_step: 0.125
    target_every: 50
    discount: 0.95
    exploration_share: 0.5
    evaluations: 8
    evaluation_games: 8
  dqn_job: {threads: 1, mem_mb: 1500, runtime: 20}
  source_steps: 24000
  games: {train: 150, test: 40}
  shard_games: 500
  window: 50
  dsi: {width: 0.25, epochs: 3, batch_size: 16, learning_rate: 1.0e-3}
  dsi_stable: {}
  steps: 24000
  lookaheads: [1-step, 3-step, 5-step, random, dsi, forecast]

mujoco:
  episodes: {train: 200, validation: 16, test: 24}
  shard_episodes: 200
  dsi: {width: 0.25, epochs: 6, batch_size: 16, learning_rate: 1.0e-3}
  dsi_stable: {epochs: 6}
  peers: [rudder, saliency, attention-rnn, rationale-net, edge]

benchmark:
  episodes: {train: 400, validation: 60, test: 60}
  dsi: {width: 0.25, epochs: 2, batch_size: 16, learning_rate: 1.0e-3}
  dsi_stable: {epochs: 2}
  peers: []
  criticality_episodes: 8
  criticality_stride: 4
  ablation_tasks: [planted-return-vectors]
