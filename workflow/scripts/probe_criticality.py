from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.measures import probe_criticality

if __name__ == "__main__":
    run_job(
        snakemake,
        probe_criticality,
        task=snakemake.params.task,
        episodes=snakemake.input.episodes,
        output=snakemake.output.trials,
        **snakemake.params.probes,
    )
