from dsi.pipeline.stages.episodes import collect_episodes
from dsi.pipeline.stages.job import run_job

if __name__ == "__main__":
    run_job(
        snakemake,
        collect_episodes,
        task=snakemake.params.task,
        split=snakemake.wildcards.split,
        seed=snakemake.wildcards.seed,
        output=snakemake.output.episodes,
        code=snakemake.params.code,
        **snakemake.params.games,
    )
