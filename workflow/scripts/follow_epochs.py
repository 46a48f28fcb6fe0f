from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.measures import follow_epochs

if __name__ == "__main__":
    run_job(
        snakemake,
        follow_epochs,
        run=snakemake.params.run,
        task=snakemake.params.task,
        settings=snakemake.params.settings,
        splits=snakemake.input.splits,
        curve=snakemake.output.curve,
        output=snakemake.output.metrics,
        code=snakemake.params.code,
    )
