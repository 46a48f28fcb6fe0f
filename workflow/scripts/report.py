from dsi.pipeline.reporting.page import write_report
from dsi.pipeline.stages.job import run_job

if __name__ == "__main__":
    run_job(
        snakemake,
        write_report,
        template=snakemake.input.template,
        sections=snakemake.input.sections,
        output=snakemake.output.page,
        **snakemake.params.page,
    )
