from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.measures import measure_predictor

if __name__ == "__main__":
    run_job(
        snakemake,
        measure_predictor,
        run=snakemake.params.run,
        of_returns=snakemake.params.of_returns,
        model=snakemake.input.model,
        episodes=snakemake.input.episodes,
        output=snakemake.output.metrics,
    )
