from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.policies import take_policy

if __name__ == "__main__":
    run_job(
        snakemake,
        take_policy,
        checkpoints=snakemake.input.checkpoints,
        policy=snakemake.output.policy,
    )
