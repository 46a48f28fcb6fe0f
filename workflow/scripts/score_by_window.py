from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.scores import score_by_window

if __name__ == "__main__":
    run_job(
        snakemake,
        score_by_window,
        task=snakemake.params.task,
        budget=snakemake.params.budget,
        offset=snakemake.params.offset,
        validation=snakemake.input.validation,
        episodes=snakemake.input.episodes,
        scores=snakemake.output.scores,
    )
