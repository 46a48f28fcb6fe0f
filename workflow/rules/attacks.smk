for (task, variant), runs in PLAN.attack_jobs().items():

    rule:
        name:
            f"attack_{task}_{variant}"
        input:
            task_files,
            episodes=TEST,
            scores=of_runs(f"{SCORES}/test.csv", runs),
        output:
            metrics=of_runs(f"{METRICS}/attack.csv", runs),
            replays=of_runs(REPLAYS, runs),
        log:
            f"{TASK_LOGS}/attack-{variant}.log",
        wildcard_constraints:
            task=one_of([task]),
        conda:
            ENVIRONMENT
        threads: CONFIG.cpu_job.threads
        resources:
            **request(CONFIG.cpu_job, CONFIG.slurm, gpu=False),
        params:
            call=call(
                "replay.attack",
                runs=run_names(runs),
                task=task_of,
                count=PLAN.setups[task].attacked,
                budgets=[PLAN.budgets(task, run.variant) for run in runs],
                offset=PLAN.setups[task].offset,
            ),
            files=job_files,
        shell:
            COMMAND


use rule cpu_job as window with:
    input:
        task_files,
        validation=f"{EPISODES}/validation.h5",
        episodes=TEST,
    output:
        output=f"{SCORES}/test.csv",
    log:
        f"{RUN_LOGS}/score-test.log",
    wildcard_constraints:
        method=paths.WINDOW,
    params:
        call=call(
            "replay.window",
            task=task_of,
            budgets=lambda w: PLAN.budgets(w.task, w.variant),
            offset=lambda w: setup_of(w).offset,
        ),


use rule window as insides with:
    input:
        task_files,
        episodes=TEST,
    wildcard_constraints:
        method="policy-value|policy-confidence",
    params:
        call=call("replay.insides", task=task_of, opinion=wildcard("method")),


use rule cpu_job as criticality with:
    input:
        task_files,
        episodes=TEST,
    output:
        output=f"{EPISODES}/criticality.json",
    log:
        f"{TASK_LOGS}/criticality.log",
    params:
        call=call(
            "replay.criticality",
            task=task_of,
            count=CONFIG.benchmark.criticality_episodes,
            stride=CONFIG.benchmark.criticality_stride,
        ),


use rule local_job as margin with:
    input:
        replays=REPLAYS,
        rival=REPLAYS.replace("{method}/{variant}", f"{paths.WINDOW}/{paths.WINDOW_OF}{{budget}}"),
    output:
        output=f"{METRICS}/margin-{{budget}}.csv",
    log:
        f"{RUN_LOGS}/margin-{{budget}}.log",
    params:
        call=call("measure.margin", run=run_name("benchmark"), budget=wildcard("budget")),
