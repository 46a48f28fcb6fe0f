from dsi.pipeline.stages.job import run_job
from dsi.pipeline.stages.scores import score_blind

if __name__ == "__main__":
    run_job(
        snakemake,
        score_blind,
        methods=snakemake.params.methods,
        seed=snakemake.wildcards.seed,
        episodes=snakemake.input.episodes,
        scores=snakemake.output.scores,
    )
