rule fit:
    """Train a detector. An interrupted job goes on from its checkpoint."""
    input:
        f"{EPISODES}/train.h5",
    output:
        model=MODEL,
        metrics=f"{METRICS}/fit.csv",
    log:
        f"{LOGS}/{RUN}/fit.log",
    wildcard_constraints:
        method=one_of(LEARNED),
    priority: table3_first
    conda:
        ENVIRONMENT
    threads: CONFIG.training_job.threads
    resources:
        **GPU_JOB,
    params:
        run=run_name("training"),
        settings=settings_of_run,
        code=code_with_method("fit"),
    shell:
        job(
            "fit",
            "--episodes {input:q} --method {wildcards.method} --settings {params.settings:q}"
            " --seed {wildcards.seed} --output {output.model:q} --code {params.code}"
            " --run {params.run:q} --metrics {output.metrics:q}",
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
        changes=scoring_changes,
        code=code_with_method("score"),
    shell:
        job(
            "score",
            "--model {input.model:q} --episodes {input.episodes:q} --changes {params.changes:q}"
            " --output {output:q}",
        )


use rule score as score_blind with:
    wildcard_constraints:
        method=one_of(set(method_names()) - LEARNED),
    localrule: True
    threads: 1
    resources:
        **LOCAL_JOB,


rule blind_scores:
    """All the built-in rules at once, since starting a job takes longer than any of them."""
    input:
        f"{EPISODES}/{{split}}.h5",
    output:
        expand(f"{SCORES}/{{split}}.csv", method=CHEAP_RULES, allow_missing=True),
    log:
        f"{LOGS}/{{task}}/seed{{seed}}/blind-scores-{{variant}}-{{split}}.log",
    wildcard_constraints:
        task="(?!seaquest|doorkey)[^/]+",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        methods=CHEAP_RULES,
        code=code("blind_scores", *map(method_module, CHEAP_RULES)),
    shell:
        job(
            "blind_scores",
            "--episodes {input:q} --methods {params.methods} --seed {wildcards.seed}"
            " --outputs {output:q}",
        )


ruleorder: blind_scores > score_blind
