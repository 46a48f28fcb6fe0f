from dsi.pipeline.reporting.figures import write_figure
from dsi.pipeline.stages.job import run_job

if __name__ == "__main__":
    run_job(
        snakemake,
        write_figure,
        spec=snakemake.params.spec,
        png=snakemake.output.png,
        pdf=snakemake.output.pdf,
        section=snakemake.output.section,
    )
