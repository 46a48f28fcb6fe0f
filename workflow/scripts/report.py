from dsi.pipeline.reporting.page import write_report
from dsi.pipeline.stages.job import run_job

if __name__ == "__main__":
    run_job(
        snakemake,
        write_report,
        template=snakemake.input.template,
        chapters=snakemake.params.chapters,
        preset=snakemake.params.preset,
        notes=snakemake.params.notes,
        output=snakemake.output.page,
    )
