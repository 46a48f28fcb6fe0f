from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.scores import compare_policies

if __name__ == "__main__":
    run_job(
        snakemake,
        compare_policies,
        task=snakemake.params.task,
        settings=snakemake.params.settings,
        episodes=snakemake.input.episodes,
        report=snakemake.output.report,
    )
