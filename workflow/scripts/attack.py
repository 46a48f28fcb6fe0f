from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.measures import attack

if __name__ == "__main__":
    run_job(
        snakemake,
        attack,
        runs=snakemake.params.runs,
        task=snakemake.params.task,
        episodes=snakemake.input.episodes,
        scores=snakemake.input.scores,
        metrics=snakemake.output.metrics,
        replays=snakemake.output.replays,
        **snakemake.params.plan,
    )
