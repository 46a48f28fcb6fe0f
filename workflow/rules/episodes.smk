SHARDED = {n for n, s in PLAN.setups.items() if any(len(s.shards(each)) > 1 for each in s.episodes)}
SPLIT = {"split": wildcard("split"), "seed": wildcard("seed")}


use rule cpu_job as collect with:
    input:
        task_files,
    output:
        output=f"{EPISODES}/{{split}}.h5",
    log:
        f"{TASK_LOGS}/collect-{{split}}.log",
    wildcard_constraints:
        task=one_of(PLAN.setups.keys() - SHARDED),
    priority: table3_first
    params:
        call=call(
            "collect.episodes",
            task=task_of,
            start=0,
            stop=lambda w: setup_of(w).episodes[w.split],
            **SPLIT,
        ),


use rule cpu_job as collect_shard with:
    input:
        lambda wildcards: shard_task(wildcards).files(),
    output:
        output=temp(SHARD),
    log:
        f"{TASK_LOGS}/collect-{{split}}-{{start}}-{{stop}}.log",
    params:
        call=call(
            "collect.episodes",
            task=shard_task,
            start=wildcard("start"),
            stop=wildcard("stop"),
            **SPLIT,
        ),


use rule cpu_job as merge with:
    input:
        shards=shard_files,
    output:
        output=f"{EPISODES}/{{split}}.h5",
    log:
        f"{TASK_LOGS}/merge-{{split}}.log",
    wildcard_constraints:
        task=one_of(SHARDED),
    params:
        call=call("collect.merge", split=wildcard("split")),


# The MuJoCo games' files have no licence, and so are not shipped.
use rule local_job as mujoco_assets with:
    output:
        assets=PLAN.setups["kick-and-defend"].task.files(),
    log:
        f"{RESULTS}/mujoco_assets.log",
    params:
        # Taking `output` keeps Snakemake from fetching them again when only the call changes.
        call=lambda w, output: job_call("collect.mujoco_assets", {"source": CONFIG.mujoco.source}),
