# The sizes of results/reference/: `standard`, cut down to a few CPU hours.
preset: standard
title: reference
summary: Three seeds, with fewer episodes and epochs than the paper has. Each table gives its sizes.
reference: [table_f1, table3, table4, figure2, figure3, table_detour, figure1,
  table_attack, table_transfer, figure_budget, figure_pong, figure_a3c, table5,
  table_minigrid, figure_minigrid, table_minatar, figure_minatar, benchmark]

gridworld:
  dsi: {epochs: 3, batch_size: 16, learning_rate: 1.0e-3}
  peers: []
  epochs_3dcnn: 1
  followed_epochs: 0
  sweep_seeds: 3
  sweep:
    compactness_weight: [0.005, 0.01]
    importance_weight: [0.5, 1]
    reverse_weight: [1.5, 2]

pong:
  episodes: {train: 1000, validation: 48, test: 160}
  shard_episodes: 1000
  attacked_episodes: 160
  budgets: [10, 30]
  transfer_budgets: [10]
  transferred: [dsi-causal]
  # On whole frames, one fit of the paper's networks takes an hour. The others see whole frames.
  dsi: {shrink: 3, batch_size: 8, learning_rate: 1.0e-3}
  peers: [rudder, saliency, attention-rnn, edge]

mujoco:
  episodes: {train: 1000, validation: 48, test: 100}
  budgets: [30]
  peers: &papers_peers [rudder, saliency, attention-rnn, rationale-net, edge]

benchmark:
  tasks: [planted-single-vectors, planted-single-video, cartpole, lander, frozenlake,
    gridworld-s, pong-s, you-shall-not-pass, kick-and-defend]
  peers: *papers_peers
  pong_budgets: [10]
  criticality_episodes: 8
  ablation_seeds: 3
  ablation_tasks: []
  changes_tasks: [planted-single-vectors]
