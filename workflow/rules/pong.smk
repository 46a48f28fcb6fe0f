for training in PONG.policies.trainings():

    rule:
        name:
            f"train_{training.folder.name}"
        output:
            policies=training.snapshots,
            curve=training.curve,
        log:
            f"{LOGS}/policies/{training.folder.name}.log",
        conda:
            ENVIRONMENT
        threads: CONFIG.pong.a3c_job.threads
        resources:
            **request(CONFIG.pong.a3c_job, CONFIG.slurm, gpu=True),
        params:
            settings=training.settings.model_dump_json(),
            seed=training.seed,
            steps=list(training.steps),
            code=code("pong_train"),
        shell:
            job(
                "pong_train",
                "--settings {params.settings:q} --seed {params.seed} --steps {params.steps}"
                " --policies {output.policies:q} --curve {output.curve:q}"
                " --resume {output.curve:q}.resume --code {params.code} --threads {threads}",
            )


rule pong_play:
    """Measure the policy that the variant names."""
    input:
        pong_policy_of_role,
    output:
        f"{METRICS}/play.csv",
    log:
        f"{LOGS}/{RUN}/play.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        run=run_name("pong"),
        actions=CONFIG.pong.actions,
        games=CONFIG.pong.games,
        rallies=CONFIG.pong.attacked_episodes,
        code=code("pong_play"),
    shell:
        job(
            "pong_play",
            "--run {params.run:q} --policy {input:q} --actions {params.actions}"
            " --games {params.games} --rallies {params.rallies} --output {output:q}",
        )


rule pong_collect:
    input:
        pong_shard_policy,
    output:
        SHARD,
    log:
        f"{LOGS}/{{task}}/seed{{seed}}/collect-{{split}}-{{start}}-{{stop}}.log",
    wildcard_constraints:
        task="pong-[^/]+",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        actions=CONFIG.pong.actions,
        code=code("pong_collect"),
    shell:
        job(
            "pong_collect",
            "--policy {input:q} --actions {params.actions} --split {wildcards.split}"
            " --seed {wildcards.seed} --start {wildcards.start} --stop {wildcards.stop}"
            " --output {output:q} --code {params.code}",
        )


rule pong_merge:
    input:
        pong_shards,
    output:
        f"{EPISODES}/{{split}}.h5",
    log:
        f"{LOGS}/{{task}}/seed{{seed}}/merge-{{split}}.log",
    wildcard_constraints:
        task="pong-[^/]+",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        code=code("merge"),
    shell:
        job("merge", "--shards {input:q} --split {wildcards.split} --output {output:q}")


rule pong_window:
    """The blind baseline that is chosen by attacks on the validation episodes."""
    input:
        policy=pong_attacked_policy,
        validation=f"{EPISODES}/validation.h5",
        episodes=f"{EPISODES}/test.h5",
    output:
        f"{SCORES}/test.csv",
    log:
        f"{LOGS}/{RUN}/score-test.log",
    wildcard_constraints:
        task="pong-[^/]+",
        method="fixed-window",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        agent="pong",
        policy=pong_attacked_policy,
        budget=pong_budgets,
        offset=CONFIG.pong.attack_offset,
        code=code("window", "dsi.agents.pong"),
    shell:
        job(
            "window",
            "--agent {params.agent} --policy {params.policy:q} --validation {input.validation:q}"
            " --episodes {input.episodes:q} --budget {params.budget} --offset {params.offset}"
            " --output {output:q}",
        )


rule pong_insides:
    input:
        policy=pong_attacked_policy,
        episodes=f"{EPISODES}/test.h5",
    output:
        f"{SCORES}/test.csv",
    log:
        f"{LOGS}/{RUN}/score-test.log",
    wildcard_constraints:
        task="pong-[^/]+",
        method="policy-value|policy-confidence",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        code=code("pong_insides"),
    shell:
        job(
            "pong_insides",
            "--method {wildcards.method} --policy {input.policy:q} --episodes {input.episodes:q}"
            " --output {output:q}",
        )


rule pong_attack:
    input:
        policy=pong_attacked_policy,
        episodes=f"{EPISODES}/test.h5",
        scores=f"{SCORES}/test.csv",
    output:
        metrics=f"{METRICS}/attack.csv",
        replays=REPLAYS,
    log:
        f"{LOGS}/{RUN}/attack.log",
    wildcard_constraints:
        task="pong-[^/]+",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        run=run_name("pong"),
        agent="pong",
        policy=pong_attacked_policy,
        episodes=CONFIG.pong.attacked_episodes,
        budgets=pong_budgets,
        offset=CONFIG.pong.attack_offset,
        code=code("attack", "dsi.agents.pong"),
    shell:
        job(
            "attack",
            "--run {params.run:q} --agent {params.agent} --policy {params.policy:q}"
            " --episodes {input.episodes:q} --scores {input.scores:q} --count {params.episodes}"
            " --budgets {params.budgets} --offset {params.offset} --output {output.metrics:q}"
            " --replays {output.replays:q}",
        )
