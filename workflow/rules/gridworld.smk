rule gridworld_collect:
    """Play one split of a GridWorld dataset."""
    output:
        f"{EPISODES}/{{split}}.h5",
    log:
        f"{LOGS}/{{task}}/seed{{seed}}/collect-{{split}}.log",
    wildcard_constraints:
        task="gridworld-(s|m|matched)",
    priority: table3_first
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        episodes=gridworld_episodes,
        code=code("gridworld_collect"),
    shell:
        job(
            "gridworld_collect",
            "--task {wildcards.task} --split {wildcards.split} --seed {wildcards.seed}"
            " --count {params.episodes} --output {output:q} --code {params.code}",
        )


rule position_prior:
    """The blind baseline that is fitted to the validation episodes' ground truth."""
    input:
        validation=f"{EPISODES}/validation.h5",
        episodes=f"{EPISODES}/{{split}}.h5",
    output:
        f"{SCORES}/{{split}}.csv",
    log:
        f"{LOGS}/{RUN}/score-{{split}}.log",
    wildcard_constraints:
        method="position-prior",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        code=code("position_prior"),
    shell:
        job(
            "position_prior",
            "--task {wildcards.task} --validation {input.validation:q}"
            " --episodes {input.episodes:q} --output {output:q}",
        )


rule published_f1:
    input:
        scores=f"{SCORES}/test.csv",
        episodes=f"{EPISODES}/test.h5",
    output:
        f"{METRICS}/published-f1.csv",
    log:
        f"{LOGS}/{RUN}/published-f1.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        run=run_name("gridworld"),
        code=code("published_f1"),
    shell:
        job(
            "published_f1",
            "--run {params.run:q} --scores {input.scores:q} --episodes {input.episodes:q}"
            " --output {output:q}",
        )


rule strict_f1:
    input:
        scores=f"{SCORES}/test.csv",
        episodes=f"{EPISODES}/test.h5",
        validation_scores=f"{SCORES}/validation.csv",
        validation_episodes=f"{EPISODES}/validation.h5",
    output:
        f"{METRICS}/strict-f1.csv",
    log:
        f"{LOGS}/{RUN}/strict-f1.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        run=run_name("gridworld"),
        code=code("strict_f1"),
    shell:
        job(
            "strict_f1",
            "--run {params.run:q} --scores {input.scores:q} --episodes {input.episodes:q}"
            " --validation-scores {input.validation_scores:q}"
            " --validation-episodes {input.validation_episodes:q} --output {output:q}",
        )


rule detour_auc:
    input:
        scores=f"{SCORES}/test.csv",
        episodes=f"{EPISODES}/test.h5",
    output:
        f"{METRICS}/detour-auc.csv",
    log:
        f"{LOGS}/{RUN}/detour-auc.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        run=run_name("gridworld"),
        code=code("detour_auc"),
    shell:
        job(
            "detour_auc",
            "--run {params.run:q} --scores {input.scores:q} --episodes {input.episodes:q}"
            " --output {output:q}",
        )


rule ablation:
    input:
        model=MODEL,
        episodes=f"{EPISODES}/test.h5",
    output:
        f"{METRICS}/ablation.csv",
    log:
        f"{LOGS}/{RUN}/ablation.log",
    priority: table3_first
    conda:
        ENVIRONMENT
    threads: CONFIG.training_job.threads
    resources:
        **GPU_JOB,
    params:
        run=run_name("gridworld"),
        code=code_with_method("ablation"),
    shell:
        job(
            "ablation",
            "--run {params.run:q} --model {input.model:q} --episodes {input.episodes:q}"
            " --output {output:q}",
        )


rule length_accuracy:
    input:
        train=f"{EPISODES}/train.h5",
        test=f"{EPISODES}/test.h5",
    output:
        f"{METRICS}/length-accuracy.csv",
    log:
        f"{LOGS}/{RUN}/length-accuracy.log",
    priority: table3_first
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        run=run_name("gridworld"),
        code=code("length_accuracy"),
    shell:
        job(
            "length_accuracy",
            "--run {params.run:q} --train {input.train:q} --test {input.test:q}"
            " --output {output:q}",
        )


for swept_method in filter(SWEPT.get, SWEPT):

    rule:
        """Table 4's models of one method, which share their return predictor."""
        name:
            f"fit_sweep_{swept_method.replace('-', '_')}"
        input:
            f"{OUT}/episodes/gridworld-s/seed{{seed}}/train.h5",
        output:
            expand(
                MODEL,
                task="gridworld-s",
                method=swept_method,
                variant=[run.variant for run in SWEPT[swept_method]],
                allow_missing=True,
            ),
        log:
            f"{LOGS}/gridworld-s/seed{{seed}}/{swept_method}/sweep.log",
        conda:
            ENVIRONMENT
        threads: CONFIG.training_job.threads
        resources:
            **sweep_job(swept_method),
        params:
            method=swept_method,
            variants=sweep_variants(swept_method),
            code=code("fit_sweep", method_module(swept_method)),
        shell:
            job(
                "fit_sweep",
                "--episodes {input:q} --method {params.method} --variants {params.variants:q}"
                " --seed {wildcards.seed} --outputs {output:q} --code {params.code}",
            )

    workflow.ruleorder(f"fit_sweep_{swept_method.replace('-', '_')}", "fit")


rule sensitivity:
    """The spread of the F1 over the values of one weight, which the variant names."""
    input:
        sweep_metrics,
    output:
        f"{METRICS}/sensitivity.csv",
    log:
        f"{LOGS}/{RUN}/sensitivity.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        run=run_name("gridworld"),
        code=code("sensitivity"),
    shell:
        job(
            "sensitivity",
            "--run {params.run:q} --metrics {input:q} --output {output:q}",
        )
