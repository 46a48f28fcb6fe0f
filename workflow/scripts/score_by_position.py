from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.scores import score_by_position

if __name__ == "__main__":
    run_job(
        snakemake,
        score_by_position,
        task=snakemake.params.task,
        validation=snakemake.input.validation,
        episodes=snakemake.input.episodes,
        scores=snakemake.output.scores,
    )
