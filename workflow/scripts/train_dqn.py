from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.policies import train_dqn

if __name__ == "__main__":
    run_job(
        snakemake,
        train_dqn,
        run=snakemake.params.run,
        task=snakemake.params.task,
        settings=snakemake.params.settings,
        steps=snakemake.params.steps,
        lookahead=snakemake.params.lookahead,
        curve=snakemake.output.curve,
        metrics=snakemake.output.metrics,
        checkpoints=snakemake.output.get("checkpoints"),
        code=snakemake.params.code,
    )
