# The sizes of results/reference/: `standard`, cut down for two cores.
preset: standard
summary: One seed, with fewer episodes and epochs than standard has. Each table gives its sizes.
seeds: 1
reference: [gridworld, pong, doorkey, mujoco, benchmark]

gridworld:
  episodes_s: {train: 800, validation: 200, test: 200}
  episodes_m: {train: 500, validation: 100, test: 100}
  dsi: {epochs: 6, batch_size: 16, learning_rate: 1.0e-3}
  peers: &papers_peers [rudder, saliency, attention-rnn, rationale-net, edge]
  epochs_3dcnn: 1
  sweep:
    compactness_weight: [0.001, 0.005, 0.01]
    importance_weight: [0.5, 1, 1.5]
    reverse_weight: [1.5, 2, 2.5]

pong:
  games: 8
  episodes: {train: 500, validation: 64, test: 80}
  attacked_episodes: 80
  transfer_budgets: [10]
  dsi: {epochs: 6, learning_rate: 1.0e-3}
  dsi_stable: {epochs: 6}
  peers: *papers_peers

doorkey:
  seeds: 1
  lookaheads: [1-step, 3-step, 5-step, random, dsi, forecast]

mujoco:
  episodes: {train: 1000, test: 100}
  budgets: [30]
  dsi: {epochs: 8}
  peers: *papers_peers

benchmark:
  dsi: {epochs: 8}
  peers: *papers_peers
  criticality_episodes: 12
