from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.measures import measure_margin

if __name__ == "__main__":
    run_job(
        snakemake,
        measure_margin,
        run=snakemake.params.run,
        replays=snakemake.input.replays,
        rivals=snakemake.input.rivals,
        output=snakemake.output.metrics,
    )
