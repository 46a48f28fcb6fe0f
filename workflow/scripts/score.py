from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.scores import score

if __name__ == "__main__":
    run_job(
        snakemake,
        score,
        run=snakemake.params.run,
        changes=snakemake.params.changes,
        model=snakemake.input.model,
        episodes=snakemake.input.episodes,
        scores=snakemake.output.scores,
        metrics=snakemake.output.get("metrics"),
    )
