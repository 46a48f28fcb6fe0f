# Partition, account and GPU type are set under `slurm` in the top-level config.yaml.
executor: slurm
jobs: 100
local-cores: 2 # for the tables, figures and other jobs of a few seconds
retries: 4 # each asks for more memory and time, and goes on from the job's checkpoint
slurm-requeue: true
keep-going: true
rerun-incomplete: true
latency-wait: 60
