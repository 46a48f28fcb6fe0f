METHOD, CHEAP_RULES = wildcard("method"), [*BLIND_RULES, "all-frames"]
FOLLOWED = {"epochs": CONFIG.gridworld.followed_epochs}


use rule gpu_job as fit with:
    input:
        unpack(shared_predictor),
        episodes=f"{EPISODES}/train.h5",
    output:
        output=MODEL,
        metrics=f"{METRICS}/fit.csv",
    log:
        f"{RUN_LOGS}/fit.log",
    wildcard_constraints:
        method=one_of(PLAN.learned),
    priority: table3_first
    params:
        call=call(
            lambda w: "detect.remask" if shared_predictor(w) else "detect.fit",
            run=run_name("training"),
            method=METHOD,
            settings=lambda w: PLAN.settings(w.task, w.method, w.variant),
            seed=wildcard("seed"),
        ),


use rule fit as fit_blind with:
    wildcard_constraints:
        method=one_of({*method_names()} - PLAN.learned),
    localrule: True
    threads: 1
    resources:
        **LOCAL_JOB,


use rule gpu_job as score with:
    input:
        model=scoring_model,
        episodes=f"{EPISODES}/{{split}}.h5",
    output:
        output=f"{SCORES}/{{split}}.csv",
    log:
        f"{RUN_LOGS}/score-{{split}}.log",
    wildcard_constraints:
        method=one_of({*PLAN.learned, *method_names()} - {*CHEAP_RULES}),
    params:
        call=call(
            "detect.score",
            run=run_name(),
            method=METHOD,
            changes=lambda w: RESCORED.get(w.variant, {}),
        ),


use rule score as score_and_accuracy with:
    input:
        model=scoring_model,
        episodes=TEST,
    output:
        output=f"{SCORES}/test.csv",
        metrics=f"{METRICS}/accuracy.csv",
    log:
        f"{RUN_LOGS}/score-test.log",
    wildcard_constraints:
        method=one_of(PLAN.learned),
        variant=paths.DEFAULT_VARIANT,


ruleorder: score_and_accuracy > score


use rule local_job as blind_scores with:
    input:
        episodes=f"{EPISODES}/{{split}}.h5",
    output:
        outputs=expand(f"{SCORES}/{{split}}.csv", method=CHEAP_RULES, allow_missing=True),
    log:
        f"{TASK_LOGS}/blind-scores-{{variant}}-{{split}}.log",
    params:
        call=call("detect.blind", methods=CHEAP_RULES, seed=wildcard("seed")),


use rule local_job as position_prior with:
    input:
        validation=f"{EPISODES}/validation.h5",
        episodes=f"{EPISODES}/{{split}}.h5",
    output:
        output=f"{SCORES}/{{split}}.csv",
    log:
        f"{RUN_LOGS}/score-{{split}}.log",
    wildcard_constraints:
        method="position-prior",
    params:
        call=call("measure.position_prior", task=task_of),


use rule local_job as measure with:
    input:
        unpack(measure_inputs),
    output:
        output=f"{METRICS}/{{measure}}.csv",
    log:
        f"{RUN_LOGS}/{{measure}}.log",
    wildcard_constraints:
        measure="hits|published-f1|strict-f1|detour-auc|length-accuracy|sensitivity|correlation",
    priority: lambda wildcards: int(wildcards.measure == "length-accuracy")
    params:
        call=call(
            lambda w: f"measure.{w.measure.replace('-', '_')}",
            run=lambda w: run_name("benchmark" * (w.measure == "correlation"))(w),
            task=task_of,
            offset=lambda wildcards: setup_of(wildcards).offset,
        ),


use rule gpu_job as measure_predictor with:
    input:
        model=MODEL,
        episodes=f"{EPISODES}/test.h5",
    output:
        output=f"{METRICS}/{{measure,ablation|regression}}.csv",
    log:
        f"{RUN_LOGS}/{{measure}}.log",
    priority: table3_first
    params:
        call=call(
            "measure.predictor",
            run=run_name(),
            method=METHOD,
            of_returns=lambda w: w.measure == "regression",
        ),


use rule gpu_job as f1_by_epoch with:
    input:
        splits=[f"{EPISODES}/{split}.h5" for split in ("train", "validation", "test")],
    output:
        output=f"{METRICS}/epochs.csv",
        curve=f"{METRICS}/epochs-curve.csv",
    log:
        f"{RUN_LOGS}/epochs.log",
    params:
        call=call(
            "measure.epochs",
            run=run_name(),
            task=task_of,
            settings=lambda w: PLAN.settings(w.task, w.method, w.variant) | FOLLOWED,
        ),


DATASET = f"{RESULTS}/datasets/{{dataset}}"


use rule gpu_job as dataset_explain with:
    input:
        lambda wildcards: CONFIG.datasets[wildcards.dataset].files(),
    output:
        report=f"{DATASET}/report.html",
        others=[f"{DATASET}/{name}" for name in ("scores.csv", "checks.json", "model.safetensors")],
    log:
        f"{DATASET}/explain.log",
    threads: CONFIG.dataset_job.threads
    resources:
        **request(CONFIG.dataset_job, CONFIG.slurm, gpu=True),
    params:
        call=call(
            "detect.explain",
            arguments=lambda wildcards: CONFIG.datasets[wildcards.dataset].arguments(),
            contents=lambda wildcards: CONFIG.datasets[wildcards.dataset].contents(),
        ),


rule datasets:
    """Your own recordings."""
    input:
        expand(rules.dataset_explain.output.report, dataset=CONFIG.datasets),
