from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.scores import explain_dataset

if __name__ == "__main__":
    run_job(
        snakemake,
        explain_dataset,
        arguments=snakemake.params.arguments,
        report=snakemake.output.report,
    )
