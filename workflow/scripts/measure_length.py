from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.measures import measure_length

if __name__ == "__main__":
    run_job(
        snakemake,
        measure_length,
        run=snakemake.params.run,
        train=snakemake.input.train,
        episodes=snakemake.input.episodes,
        output=snakemake.output.metrics,
    )
