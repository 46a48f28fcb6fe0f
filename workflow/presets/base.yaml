# What the presets share. Each states only how it differs from this, which is no preset itself.
seeds: 1
training_job: {threads: 1, mem_mb: 2000, runtime: 20}
cpu_job: {mem_mb: 2000, runtime: 20}
slurm: {}
dataset_job: {threads: 2, mem_mb: 4000, runtime: 120}
datasets: {}

gridworld:
  episodes_s: {train: 2000, validation: 400, test: 400}
  episodes_m: {train: 2000, validation: 200, test: 200}
  dsi: {}
  sweep_seeds: 1
  followed_epochs: 0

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
  a3c_job: {threads: 2, mem_mb: 3000, runtime: 20}
  actions: greedy
  mask_size: 0.25
  dsi: {max_length: 200, length_jitter: 50, batch_size: 16, reverse_loss: squared, reverse_weight: 1}

seaquest:
  dqn: {evaluation_epsilon: 0.005}
  dqn_job: {threads: 1, mem_mb: 2000, runtime: 20}
  dsi: {batch_size: 16, reverse_loss: zero}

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
    evaluations: 12
  dqn_job: {threads: 1, mem_mb: 1500, runtime: 20}
  source_steps: 24000
  shard_games: 500
  window: 50
  dsi: {width: 0.25, epochs: 5, batch_size: 16, learning_rate: 1.0e-3}
  steps: 24000

minigrid:
  seeds: 10
  detector_seeds: 5
  dqn: &small_dqn
    envs: 32
    learning_rate: 1.0e-3
    batch_size: 64
    buffer_size: 50000
    updates_per_step: 0.0625
    target_every: 50
    discount: 0.95
    exploration_share: 0.2
    evaluations: 20
    evaluation_games: 20
  dqn_job: {threads: 1, mem_mb: 1500, runtime: 20}
  games: {train: 200, test: 40}
  shard_games: 1000
  window: 361 # whole games
  steps: 80000
  lookaheads: [truth, random, 1-step, 3-step, 5-step, dsi-causal, forecast, shaping, shaping-shuffled, shaping-time]

minatar:
  game: breakout
  seeds: 5
  dqn: {<<: *small_dqn, target_every: 100, discount: 0.99, evaluations: 10}
  dqn_job: {threads: 1, mem_mb: 1500, runtime: 60}
  source_steps: 100000
  games: {train: 300, test: 60}
  shard_games: 1000
  window: 32
  steps: 100000
  lookaheads: [1-step, 3-step, 5-step, random, dsi-causal, shaping]

mujoco: {dsi: {}, mask_size: 0.2}

benchmark:
  dsi: {}
  changes_tasks: [planted-single-video, gridworld-s, pong-s]
  ablation_tasks: [planted-return-video, gridworld-matched, pong-s, kick-and-defend]

task_defaults:
  shard_episodes: 1000
  dqn:
    envs: 8
    learning_rate: 5.0e-4
    batch_size: 64
    buffer_size: 50000
    updates_per_step: 0.25
    target_every: 100
    exploration_share: 0.3
    evaluations: 10
  dqn_job: {threads: 1, mem_mb: 4000, runtime: 240}
  source_steps: 200000
  steps: 100000
  lookaheads: [1-step, 3-step, random, forecast]

tasks:
  planted-single-vectors: {kind: planted, problem: single, form: vectors, title: "One cause, vectors"}
  planted-single-video: {kind: planted, problem: single, form: video, title: "One cause, video"}
  planted-pair-vectors: {kind: planted, problem: pair, form: vectors, title: "Two events, vectors"}
  planted-pair-video: {kind: planted, problem: pair, form: video, title: "Two events, video"}
  planted-return-vectors: {kind: planted, problem: return, form: vectors, title: "Continuous return, vectors"}
  planted-return-video: {kind: planted, problem: return, form: video, title: "Continuous return, video"}
  planted-rare-vectors: {kind: planted, problem: rare, form: vectors, title: "Rare failures, vectors", more_to_measure: 5}
  planted-rare-video: {kind: planted, problem: rare, form: video, title: "Rare failures, video", more_to_measure: 5}
  stack: {kind: mistakes, world: stack, title: Stack, more_to_measure: 2}
  keys: {kind: mistakes, world: keys, title: "Keys, video"}
  sokoban: {kind: mistakes, world: sokoban, title: "Sokoban, video"}
  courier: {kind: mistakes, world: courier, title: Courier}
  ladle: {kind: mistakes, world: ladle, title: Ladle}
  lanes: {kind: mistakes, world: lanes, title: "Lanes, video"}
  breakout-stuck: {kind: stuck, simulator: breakout, title: "Breakout, video"}
  double-pendulum: {kind: stuck, simulator: double-pendulum, title: Double pendulum, needs: [imageio]}
  gridworld-matched: {kind: gridworld, other_policy: clumsy, title: GridWorld-matched}
  cartpole:
    title: CartPole
    env: dsi.pipeline.tasks.field.cartpole:PushedCartPole
    policy: dsi.pipeline.tasks.field.cartpole:policy
    outcome: dsi.pipeline.tasks.field.disturbed:succeeded
    causes: dsi.pipeline.tasks.field.disturbed:fatal_disturbance
    tolerance: 3
    retraining: true
    in_all: false
  lander:
    title: Lander
    env: dsi.pipeline.tasks.field.lander:StickyLander
    policy: dsi.pipeline.tasks.field.lander:policy
    outcome: dsi.pipeline.tasks.field.disturbed:succeeded
    causes: dsi.pipeline.tasks.field.disturbed:fatal_disturbance
    tolerance: 5
    needs: [Box2D]
    retraining: true
    in_all: false
  frozenlake:
    title: FrozenLake
    env: dsi.pipeline.tasks.field.frozenlake:StumblingLake
    policy: dsi.pipeline.tasks.field.frozenlake:policy
    outcome: dsi.pipeline.tasks.field.frozenlake:reached_goal
    causes: dsi.pipeline.tasks.field.frozenlake:largest_drop
    retraining: true
    in_all: false
  fetch:
    title: Fetch
    env: dsi.pipeline.tasks.field.fetch:FaultyFetch
    policy: dsi.pipeline.tasks.field.fetch:policy
    outcome: dsi.pipeline.tasks.field.disturbed:succeeded
    causes: dsi.pipeline.tasks.field.fetch:fault
    tolerance: 3
    needs: [gymnasium_robotics]
    retraining: false
    in_all: false
