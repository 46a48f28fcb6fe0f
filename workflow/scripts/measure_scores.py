from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.measures import measure_scores

if __name__ == "__main__":
    run_job(
        snakemake,
        measure_scores,
        runs=snakemake.params.runs,
        task=snakemake.params.task,
        measure=snakemake.wildcards.measure,
        scores=snakemake.input.scores,
        episodes=snakemake.input.episodes,
        validation=snakemake.input.validation,
        outputs=snakemake.output.metrics,
    )
