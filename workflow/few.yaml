# The default detector with the few episodes that users bring.
preset: standard
results: results/few
title: few
summary: The default detector and the blind baselines, trained on a few hundred episodes.

benchmark:
  episodes: {train: 200, validation: 20, test: 160}
  detectors: [forecast]
  peers: []
  tasks: [stack, keys, sokoban, courier, ladle, lanes, cartpole, lander, frozenlake, fetch,
    double-pendulum, breakout-stuck, planted-single-vectors, planted-single-video]
  ablation_tasks: [stack, keys, sokoban, cartpole, lander, fetch, planted-single-vectors]
  ablation_seeds: 1
  changes_tasks: []

tasks:
  stack: {episodes: {train: 300}}
  fetch: {episodes: {train: 100}}
