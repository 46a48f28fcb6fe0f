for runs in RETRAINING.values():

    rule:
        name:
            f"train_{runs.game}"
        output:
            policies=runs.policies,
            curve=runs.source_curve,
            metrics=runs.source_metrics,
        log:
            f"{LOGS}/policies/{runs.game}.log",
        conda:
            ENVIRONMENT
        threads: runs.config.dqn_job.threads
        resources:
            **request(runs.config.dqn_job, CONFIG.slurm, gpu=True),
        params:
            game=runs.game,
            settings=runs.config.dqn.model_dump_json(),
            steps=runs.config.source_steps,
            code=code("dqn_train"),
        shell:
            job(
                "dqn_train",
                "--game {params.game} --settings {params.settings:q} --steps {params.steps}"
                " --policies {output.policies:q} --curve {output.curve:q}"
                " --metrics {output.metrics:q} --code {params.code}",
            )

    rule:
        name:
            f"collect_{runs.game}"
        input:
            runs.policies,
        output:
            temp(SHARD),
        log:
            f"{LOGS}/{{task}}/seed{{seed}}/collect-{{split}}-{{start}}-{{stop}}.log",
        wildcard_constraints:
            task=runs.task,
        conda:
            ENVIRONMENT
        threads: CONFIG.cpu_job.threads
        resources:
            **CPU_JOB,
        params:
            game=runs.game,
            window=runs.config.window,
            code=code("dqn_collect"),
        shell:
            job(
                "dqn_collect",
                "--game {params.game} --policies {input:q} --window {params.window}"
                " --split {wildcards.split} --seed {wildcards.seed} --start {wildcards.start}"
                " --stop {wildcards.stop} --output {output:q} --code {params.code}",
            )

    rule:
        name:
            f"retrain_{runs.game}"
        input:
            steering_model,
        output:
            curve=f"{METRICS}/curve.csv",
            metrics=f"{METRICS}/learning.csv",
        log:
            f"{LOGS}/{RUN}/retrain.log",
        wildcard_constraints:
            task=runs.task,
        conda:
            ENVIRONMENT
        threads: runs.config.dqn_job.threads
        resources:
            **request(runs.config.dqn_job, CONFIG.slurm, gpu=True),
        params:
            run=run_name("retraining"),
            game=runs.game,
            settings=runs.config.dqn.model_dump_json(),
            steps=runs.config.steps,
            lookahead=lookahead_option,
            code=retraining_code,
        shell:
            job(
                "dqn_retrain",
                "--run {params.run:q} --game {params.game} --settings {params.settings:q}"
                " --steps {params.steps} {params.lookahead} {input:q} --curve {output.curve:q}"
                " --metrics {output.metrics:q} --code {params.code}",
            )


use rule pong_merge as merge_windows with:
    input:
        window_shards,
    wildcard_constraints:
        task="seaquest-s|doorkey-s",


rule regression:
    input:
        model=MODEL,
        episodes=f"{EPISODES}/test.h5",
    output:
        f"{METRICS}/regression.csv",
    log:
        f"{LOGS}/{RUN}/regression.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.training_job.threads
    resources:
        **GPU_JOB,
    params:
        run=run_name("retraining"),
        code=code_with_method("regression"),
    shell:
        job(
            "regression",
            "--run {params.run:q} --model {input.model:q} --episodes {input.episodes:q}"
            " --output {output:q}",
        )
