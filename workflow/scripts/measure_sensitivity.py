from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.measures import measure_sensitivity

if __name__ == "__main__":
    run_job(
        snakemake,
        measure_sensitivity,
        run=snakemake.params.run,
        sweep=snakemake.input.sweep,
        output=snakemake.output.metrics,
    )
