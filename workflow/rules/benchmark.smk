rule planted_collect:
    output:
        f"{OUT}/episodes/planted-{{problem}}-{{form}}/seed{{seed}}/{{split}}.h5",
    log:
        f"{LOGS}/planted-{{problem}}-{{form}}/seed{{seed}}/collect-{{split}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        episodes=planted_episodes,
        code=code("planted_collect"),
    shell:
        job(
            "planted_collect",
            "--problem {wildcards.problem} --form {wildcards.form} --split {wildcards.split}"
            " --seed {wildcards.seed} --count {params.episodes} --output {output:q}",
        )


rule hits:
    input:
        scores=f"{SCORES}/test.csv",
        episodes=f"{EPISODES}/test.h5",
    output:
        f"{METRICS}/hits.csv",
    log:
        f"{LOGS}/{RUN}/hits.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        run=run_name("benchmark"),
        tolerance=hit_tolerance,
        code=code("hits"),
    shell:
        job(
            "hits",
            "--run {params.run:q} --scores {input.scores:q} --episodes {input.episodes:q}"
            " --tolerance {params.tolerance} --output {output:q}",
        )


rule criticality:
    input:
        policy=pong_attacked_policy,
        episodes=f"{EPISODES}/test.h5",
    output:
        f"{EPISODES}/criticality.json",
    log:
        f"{LOGS}/{{task}}/seed{{seed}}/criticality.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        episodes=CONFIG.benchmark.criticality_episodes,
        stride=CONFIG.benchmark.criticality_stride,
        code=code("criticality", "dsi.agents.pong"),
    shell:
        job(
            "criticality",
            "--agent pong --policy {input.policy:q} --episodes {input.episodes:q}"
            " --count {params.episodes} --stride {params.stride} --output {output:q}",
        )


rule correlation:
    input:
        scores=f"{SCORES}/test.csv",
        episodes=f"{EPISODES}/test.h5",
        criticality=f"{EPISODES}/criticality.json",
    output:
        f"{METRICS}/correlation.csv",
    log:
        f"{LOGS}/{RUN}/correlation.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        run=run_name("benchmark"),
        offset=CONFIG.pong.attack_offset,
        code=code("correlation"),
    shell:
        job(
            "correlation",
            "--run {params.run:q} --scores {input.scores:q} --episodes {input.episodes:q}"
            " --criticality {input.criticality:q} --offset {params.offset} --output {output:q}",
        )


rule margin:
    """An attack against the best fixed window's."""
    input:
        replays=REPLAYS,
        rival=window_replays,
    output:
        f"{METRICS}/margin-{{budget}}.csv",
    log:
        f"{LOGS}/{RUN}/margin-{{budget}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        run=run_name("benchmark"),
        code=code("margin"),
    shell:
        job(
            "margin",
            "--run {params.run:q} --replays {input.replays:q} --rival {input.rival:q}"
            " --budget {wildcards.budget} --output {output:q}",
        )
