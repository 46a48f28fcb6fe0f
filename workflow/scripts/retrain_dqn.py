from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.policies import retrain_dqn

if __name__ == "__main__":
    run_job(
        snakemake,
        retrain_dqn,
        run=snakemake.params.run,
        task=snakemake.params.task,
        settings=snakemake.params.settings,
        steps=snakemake.params.steps,
        model=snakemake.input.model,
        curve=snakemake.output.curve,
        metrics=snakemake.output.metrics,
        code=snakemake.params.code,
    )
