from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.policies import retrain_shaped

if __name__ == "__main__":
    run_job(
        snakemake,
        retrain_shaped,
        run=snakemake.params.run,
        task=snakemake.params.task,
        settings=snakemake.params.settings,
        steps=snakemake.params.steps,
        lookahead=snakemake.params.lookahead,
        model=snakemake.input.model,
        recordings=snakemake.input.recordings,
        curve=snakemake.output.curve,
        metrics=snakemake.output.metrics,
        code=snakemake.params.code,
    )
