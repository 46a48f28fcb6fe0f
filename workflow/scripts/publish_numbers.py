from dsi.pipeline.reporting.page import publish
from dsi.pipeline.stages.job import run_job

if __name__ == "__main__":
    run_job(
        snakemake,
        publish,
        originals=snakemake.input.originals,
        metrics=snakemake.input.metrics,
        traces=snakemake.input.traces,
        config=snakemake.params.config,
        copies=snakemake.output.copies,
        numbers=snakemake.output.numbers,
        record=snakemake.output.record,
    )
