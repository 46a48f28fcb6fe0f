from dsi.pipeline.stages.job import run_job
from dsi.pipeline.tasks.duels.assets import fetch

if __name__ == "__main__":
    run_job(
        snakemake,
        fetch,
        source=snakemake.params.source,
        folder=snakemake.params.folder,
    )
