from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.measures import measure_correlation

if __name__ == "__main__":
    run_job(
        snakemake,
        measure_correlation,
        run=snakemake.params.run,
        offset=snakemake.params.offset,
        scores=snakemake.input.scores,
        episodes=snakemake.input.episodes,
        criticality=snakemake.input.criticality,
        output=snakemake.output.metrics,
    )
