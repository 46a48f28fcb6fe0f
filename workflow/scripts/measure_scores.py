from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.measures import measure_scores

if __name__ == "__main__":
    run_job(
        snakemake,
        measure_scores,
        run=snakemake.params.run,
        task=snakemake.params.task,
        measure=snakemake.wildcards.measure,
        scores=snakemake.input.scores,
        episodes=snakemake.input.episodes,
        validation=snakemake.input.validation,
        output=snakemake.output.metrics,
    )
