from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.scores import score_by_policy

if __name__ == "__main__":
    run_job(
        snakemake,
        score_by_policy,
        task=snakemake.params.task,
        episodes=snakemake.input.episodes,
        values=snakemake.output.scores[0],
        confidences=snakemake.output.scores[1],
    )
