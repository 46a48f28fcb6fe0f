summary: One seed, few episodes and narrow networks. A first look, not a reproduction.

gridworld:
  episodes_s: {train: 400, validation: 200, test: 200}
  episodes_m: {train: 400, validation: 100, test: 100}
  dsi: {width: 0.25, epochs: 5, batch_size: 16, learning_rate: 0.001}
  peers: []
  epochs_3dcnn: 2
  sweep:
    compactness_weight: [0.001, 0.005, 0.01]
    importance_weight: [0.5, 1, 1.5]
    reverse_weight: [1.5, 2, 2.5]

pong:
  policies: {demonstration: {seed: 4, steps: 40000}}
  games: 4
  episodes: {train: 400, validation: 32, test: 64}
  shard_episodes: 200
  attacked_episodes: 64
  transfer_budgets: [10]
  dsi: {width: 0.25, shrink: 3, epochs: 4, learning_rate: 0.001}
  peers: []

seaquest:
  dqn:
    width: 0.25
    envs: 4
    buffer_size: 10000
    target_every: 100
    evaluations: 2
    evaluation_games: 2
  source_steps: 2000
  games: {train: 16, test: 4}
  shard_games: 16
  dsi: {width: 0.25, shrink: 3, epochs: 2, learning_rate: 0.001}
  steps: 2000
  lookaheads: [1-step, 3-step, 5-step, random, dsi, dsi-no-orthogonal, forecast]

doorkey:
  dqn: {evaluations: 8, evaluation_games: 8}
  games: {train: 150, test: 40}
  dsi: {epochs: 3}
  lookaheads: [1-step, 3-step, 5-step, random, dsi, forecast]

minigrid: null
minatar: null

mujoco:
  episodes: {train: 200, validation: 16, test: 24}
  shard_episodes: 200
  dsi: {width: 0.25, epochs: 6, batch_size: 16, learning_rate: 0.001}
  peers: [rudder, saliency, attention-rnn, rationale-net, edge]

benchmark:
  episodes: {train: 400, validation: 60, test: 60}
  dsi: {width: 0.25, epochs: 2, batch_size: 16, learning_rate: 0.001}
  peers: []
  criticality_episodes: 8
  criticality_stride: 4
  changes_tasks: [planted-single-vectors]
  ablation_tasks: [planted-return-vectors]

task_defaults: {dqn: {evaluations: 5}, source_steps: 30000, steps: 15000}
