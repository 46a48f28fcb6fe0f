from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.scores import train_detector

if __name__ == "__main__":
    run_job(
        snakemake,
        train_detector,
        run=snakemake.params.run,
        settings=snakemake.params.settings,
        episodes=snakemake.input.episodes,
        model=snakemake.output.model,
        metrics=snakemake.output.metrics,
        predictor=snakemake.input.get("predictor"),
        code=snakemake.params.code,
    )
