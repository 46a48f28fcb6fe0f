from dsi.pipeline.reporting.publishing import publish
from dsi.pipeline.stages.job import run_job

if __name__ == "__main__":
    run_job(
        snakemake,
        publish,
        folder=snakemake.params.folder,
        originals=snakemake.input.originals,
        metrics=snakemake.input.metrics,
        traces=snakemake.input.traces,
        about=snakemake.params.about,
        order=snakemake.params.order,
        template=snakemake.input.template,
        receipt=snakemake.output.receipt,
    )
