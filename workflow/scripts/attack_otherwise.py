from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.measures import attack_otherwise

if __name__ == "__main__":
    run_job(
        snakemake,
        attack_otherwise,
        runs=snakemake.params.runs,
        learned=snakemake.params.learned,
        task=snakemake.params.task,
        budget=snakemake.params.budget,
        episodes=snakemake.input.episodes,
        scores=snakemake.input.scores,
        metrics=snakemake.output.metrics,
    )
