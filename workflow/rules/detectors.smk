rule fit:
    """Train a detector. An interrupted job goes on from its checkpoint."""
    input:
        f"{EPISODES}/train.h5",
    output:
        MODEL,
    log:
        f"{LOGS}/{RUN}/fit.log",
    wildcard_constraints:
        method=one_of(LEARNED),
    conda:
        ENVIRONMENT
    threads: CONFIG.training_job.threads
    resources:
        **GPU_JOB,
    params:
        settings=settings_of_run,
        code=code_with_method("fit"),
    shell:
        job(
            "fit",
            "--episodes {input:q} --method {wildcards.method} --settings {params.settings:q}"
            " --seed {wildcards.seed} --output {output:q} --code {params.code}",
        )


use rule fit as fit_blind with:
    wildcard_constraints:
        method=one_of(set(method_names()) - LEARNED),
    localrule: True
    threads: 1
    resources:
        **LOCAL_JOB,


rule score:
    input:
        model=model_of_run,
        episodes=f"{EPISODES}/{{split}}.h5",
    output:
        f"{SCORES}/{{split}}.csv",
    log:
        f"{LOGS}/{RUN}/score-{{split}}.log",
    wildcard_constraints:
        method=one_of(LEARNED),
    conda:
        ENVIRONMENT
    threads: CONFIG.training_job.threads
    resources:
        **GPU_JOB,
    params:
        code=code_with_method("score"),
    shell:
        job("score", "--model {input.model:q} --episodes {input.episodes:q} --output {output:q}")


use rule score as score_blind with:
    wildcard_constraints:
        method=one_of(set(method_names()) - LEARNED),
    localrule: True
    threads: 1
    resources:
        **LOCAL_JOB,
