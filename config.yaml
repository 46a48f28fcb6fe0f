# Sizes and schedules: test, quick, standard or paper. See workflow/presets/.
# For one run: snakemake --cores 4 all --config preset=standard
preset: quick

# Outputs go to <results>/<preset>/.
results: results

# For `--profile workflow/profiles/slurm`; see docs/pipeline.md.
slurm:
  # account: my-project
  # partition: cpu
  # gpu_partition: gpu
  # gpu_type: a100
  # max_runtime: 1440

# Your own recordings, for the target `datasets`; see docs/explain.md. For example:
# datasets:
#   my-robot: {source: videos, outcomes: outcomes.csv, group: day}

# Your own Gymnasium environments; see docs/extending.md. For example:
# tasks:
#   my-lander: {env: LunarLander-v3, policy: my_agents:lander, outcome: my_agents:landed}

# Any key of a preset can be changed here; docs/configuration.md lists them. For example:
# seeds: 3
# gridworld:
#   episodes_s: {train: 1000}
#   dsi: {epochs: 10}
