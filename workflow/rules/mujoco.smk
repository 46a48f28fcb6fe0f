rule mujoco_assets:
    """Fetch the games' six files, which have no licence and so are not shipped."""
    output:
        MUJOCO.asset_files,
    log:
        f"{CONFIG.results.as_posix()}/mujoco_assets.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        source=mujoco_source,
        folder=mujoco_folder,
    shell:
        job("mujoco_assets", "--source={params.source:q} --folder {params.folder:q}")


rule mujoco_collect:
    input:
        MUJOCO.asset_files,
    output:
        temp(SHARD),
    log:
        f"{LOGS}/{{task}}/seed{{seed}}/collect-{{split}}-{{start}}-{{stop}}.log",
    wildcard_constraints:
        task=one_of(GAMES),
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        assets=mujoco_folder,
        code=code("mujoco_collect"),
    shell:
        job(
            "mujoco_collect",
            "--assets {params.assets:q} --game {wildcards.task} --split {wildcards.split}"
            " --seed {wildcards.seed} --start {wildcards.start} --stop {wildcards.stop}"
            " --output {output:q} --code {params.code}",
        )


use rule pong_merge as mujoco_merge with:
    input:
        mujoco_shards,
    wildcard_constraints:
        task=one_of(GAMES),


use rule pong_window as mujoco_window with:
    input:
        assets=MUJOCO.asset_files,
        validation=f"{EPISODES}/validation.h5",
        episodes=f"{EPISODES}/test.h5",
    wildcard_constraints:
        task=one_of(GAMES),
        method="fixed-window",
    params:
        agent="duels",
        policy=mujoco_folder,
        budget=mujoco_budgets,
        offset=0,
        code=code("window", "dsi.agents.duels"),


use rule pong_attack as mujoco_attack with:
    input:
        assets=MUJOCO.asset_files,
        episodes=f"{EPISODES}/test.h5",
        scores=f"{SCORES}/test.csv",
    wildcard_constraints:
        task=one_of(GAMES),
    params:
        run=run_name("mujoco"),
        agent="duels",
        policy=mujoco_folder,
        episodes=CONFIG.mujoco.episodes.test,
        budgets=mujoco_budgets,
        offset=0,
        code=code("attack", "dsi.agents.duels"),
