from dsi.pipeline.reporting.tables import write_table
from dsi.pipeline.stages.job import run_job

if __name__ == "__main__":
    run_job(
        snakemake,
        write_table,
        table=snakemake.params.spec,
        csv=snakemake.output.csv,
        markdown=snakemake.output.markdown,
        latex=snakemake.output.latex,
        section=snakemake.output.section,
    )
