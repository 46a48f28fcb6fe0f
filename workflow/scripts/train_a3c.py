from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.policies import train_a3c

if __name__ == "__main__":
    run_job(
        snakemake,
        train_a3c,
        settings=snakemake.params.settings,
        seed=snakemake.wildcards.seed,
        steps=snakemake.params.steps,
        checkpoints=snakemake.output.checkpoints,
        curve=snakemake.output.curve,
        threads=snakemake.threads,
        code=snakemake.params.code,
    )
