summary: Three seeds on the paper's numbers of episodes, with networks a quarter as wide.
seeds: 3
training_job: {mem_mb: 3000, runtime: 120}
cpu_job: {mem_mb: 3000, runtime: 60}

gridworld:
  dsi: {width: 0.25, epochs: 12, learning_rate: 0.0005, max_length: 84}
  epochs_3dcnn: 6
  followed_epochs: 12

pong:
  a3c_job: {runtime: 600}
  games: 32
  episodes: {train: 2000, validation: 96, test: 200}
  shard_episodes: 500
  attacked_episodes: 200
  dsi: {width: 0.25, learning_rate: 0.0005, <<: &stops {early_stopping: true, epochs: 100}}

seaquest:
  detector_seeds: 1
  dqn: {width: 0.5, learning_rate: 0.00025, target_every: 250, evaluations: 5}
  dqn_job: {mem_mb: 3000, runtime: 240}
  source_steps: 500000
  games: {train: 300, test: 50}
  shard_games: 50
  dsi: {width: 0.25, shrink: 2, epochs: 4, learning_rate: 0.0005}
  steps: 50000

doorkey:
  seeds: 5
  dqn: {evaluation_games: 10}
  games: {train: 300, test: 60}

mujoco:
  episodes: {train: 2000, validation: 96, test: 200}
  shard_episodes: 500
  dsi: {width: 0.25, batch_size: 16, learning_rate: 0.001, <<: *stops}

benchmark:
  episodes: {train: 1000, validation: 200, test: 200}
  dsi: {width: 0.25, batch_size: 16, learning_rate: 0.001, <<: *stops}
