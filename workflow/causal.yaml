# The sizes of results/causal/: `standard`, with one budget for each attack.
preset: standard
detectors: [dsi-causal]

gridworld:
  sweep:
    compactness_weight: [0.001, 0.005, 0.01]
    importance_weight: [0.5, 1, 1.5]
    reverse_weight: [1.5, 2, 2.5]

pong:
  episodes: {validation: 64, test: 160}
  attacked_episodes: 160
  shard_episodes: 2000
  budgets: [10]
  transfer_budgets: [10]

mujoco:
  episodes: {train: 1000, validation: 48, test: 100}
  budgets: [30]

benchmark: {pong_budgets: [10]}
