from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.policies import play_pong

if __name__ == "__main__":
    run_job(
        snakemake,
        play_pong,
        run=snakemake.params.run,
        task=snakemake.params.task,
        output=snakemake.output.metrics,
        **snakemake.params.sizes,
    )
