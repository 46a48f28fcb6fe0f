# The sizes of results/reference/: `standard`, cut down to what a few CPU hours give.
preset: standard
title: reference
reference: [table_f1, table3, table4, figure3, table_detour, figure1,
  table_attack, table_transfer, figure_budget, figure_pong, figure_a3c, table5,
  table_seaquest, figure_seaquest, table_minigrid, figure_minigrid, table_minatar, figure_minatar,
  table_leaderboard, figure_leaderboard, table_ablation, table_changes]

gridworld:
  episodes_s: {train: 1000, validation: 200, test: 200}
  episodes_m: {train: 1000, validation: 100, test: 100}
  dsi: {epochs: 3, batch_size: 16, learning_rate: 1.0e-3}
  peers: []
  epochs_3dcnn: 1
  followed_epochs: 0

pong:
  episodes: {train: 1000, validation: 48, test: 160}
  shard_episodes: 1000
  attacked_episodes: 160
  # On whole frames, one fit of the paper's networks takes an hour. The others see whole frames.
  dsi: {shrink: 3, batch_size: 8, learning_rate: 1.0e-3, epochs: 6}
  peers: [rudder]
  transferred: [dsi, dsi-causal, forecast]
  transfer_budgets: [10]

# A step takes about 4 ms, so each of these twelve trainings takes 35 CPU minutes.
seaquest:
  steps: 550000
  lookaheads: [3-step, 5-step, random, dsi]

mujoco:
  episodes: {train: 1000, validation: 48, test: 150}
  shard_episodes: 1000
  budgets: [30]
  peers: [rudder, saliency, attention-rnn, rationale-net, edge]

# The few episodes that users bring. On video, one fit of `dsi` can take ten CPU minutes.
benchmark:
  episodes: {train: 200, validation: 20, test: 160}
  detectors: [forecast, dsi-causal, rudder, saliency, attention-rnn, rationale-net, edge]
  tasks: &tasks [stack, keys, sokoban, courier, ladle, lanes, cartpole, lander, frozenlake, fetch,
    double-pendulum, breakout-stuck, planted-single-vectors, planted-single-video]
  ablation_tasks: *tasks
  changes_tasks: [planted-single-vectors, planted-single-video, cartpole]

tasks:
  stack: {episodes: {train: 300}}
  fetch: {episodes: {train: 100}}
