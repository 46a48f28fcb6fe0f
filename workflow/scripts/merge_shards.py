from dsi.pipeline.stages.episodes import merge_shards
from dsi.pipeline.stages.job import run_job

if __name__ == "__main__":
    run_job(
        snakemake,
        merge_shards,
        shards=snakemake.input.shards,
        split=snakemake.wildcards.split,
        output=snakemake.output.episodes,
    )
