rule collect_episodes:
    """Play a task's training, validation or test episodes."""
    input:
        task_files,
    output:
        episodes=f"{EPISODES}/{{split}}.h5",
    log:
        f"{TASK_LOGS}/collect-{{split}}.log",
    wildcard_constraints:
        task=one_of(PLAN.setups.keys() - SHARDED),
    priority: table3_first
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        task=task_of,
        games=lambda w: {"start": 0, "stop": setup_of(w).episodes[w.split]},
        code=code_of("collect_episodes.py", task_code),
    script:
        "../scripts/collect_episodes.py"


rule collect_shard:
    """Play a part of them, where they are many or several policies take turns."""
    input:
        lambda w: shard_task(w).files(),
    output:
        episodes=temp(SHARD),
    log:
        f"{TASK_LOGS}/collect-{{split}}-{{start}}-{{stop}}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        task=lambda w: plain(shard_task(w)),
        games=lambda w: {"start": w.start, "stop": w.stop},
        code=code_of("collect_episodes.py", task_code),
    script:
        "../scripts/collect_episodes.py"


rule merge_shards:
    """Join those parts."""
    input:
        shards=shard_files,
    output:
        episodes=f"{EPISODES}/{{split}}.h5",
    log:
        f"{TASK_LOGS}/merge-{{split}}.log",
    wildcard_constraints:
        task=one_of(SHARDED),
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        code=code_of("merge_shards.py"),
    script:
        "../scripts/merge_shards.py"
