AGAINST_THE_TRUTH = "hits|published-f1|strict-f1|detour-auc"


rule measure_scores:
    """Compare a method's scores with the steps that are known to matter."""
    input:
        scores=[f"{SCORES}/test.csv"],
        episodes=TEST,
        validation=threshold_files,
    output:
        metrics=[f"{METRICS}/{{measure}}.csv"],
    log:
        f"{RUN_LOGS}/{{measure}}.log",
    wildcard_constraints:
        measure=AGAINST_THE_TRUTH,
        method=one_of({*PLAN.learned, "position-prior"}),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        runs=lambda w: [run_name()(w)],
        task=task_of,
        code=code_of("measure_scores.py", task_code),
    script:
        "../scripts/measure_scores.py"


rule measure_blind:
    """The same for all blind rules at once, since starting a job takes longer than any of them."""
    input:
        scores=of_methods(f"{SCORES}/test.csv", BLIND_METHODS),
        episodes=TEST,
        validation=threshold_files,
    output:
        metrics=of_methods(f"{METRICS}/{{measure}}.csv", BLIND_METHODS),
    log:
        f"{TASK_LOGS}/blind-{{variant}}-{{measure}}.log",
    wildcard_constraints:
        measure=AGAINST_THE_TRUTH,
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        runs=lambda w: [run_name(method=each)(w) for each in BLIND_METHODS],
        task=task_of,
        code=code_of("measure_scores.py", task_code),
    script:
        "../scripts/measure_scores.py"


rule measure_sensitivity:
    """How much the F1 varies over the values of one loss weight."""
    input:
        sweep=sweep_files,
    output:
        metrics=f"{METRICS}/sensitivity.csv",
    log:
        f"{RUN_LOGS}/sensitivity.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        run=run_name(),
        code=code_of("measure_sensitivity.py"),
    script:
        "../scripts/measure_sensitivity.py"


rule measure_predictor:
    """What a model's predictor knows of the outcome, with and without its mask."""
    input:
        model=MODEL,
        episodes=TEST,
    output:
        metrics=f"{METRICS}/{{measure}}.csv",
    log:
        f"{RUN_LOGS}/{{measure}}.log",
    wildcard_constraints:
        measure="ablation|regression",
    priority: table3_first
    conda:
        ENVIRONMENT
    threads: CONFIG.training_job.threads
    resources:
        **GPU_JOB,
    params:
        run=run_name(),
        of_returns=lambda w: w.measure == "regression",
        code=code_of("measure_predictor.py", method_code),
    script:
        "../scripts/measure_predictor.py"


rule measure_length:
    """What an episode's length alone tells of the outcome."""
    input:
        train=TRAIN,
        episodes=TEST,
    output:
        metrics=f"{METRICS}/length-accuracy.csv",
    log:
        f"{RUN_LOGS}/length-accuracy.log",
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        run=run_name(),
        code=code_of("measure_length.py"),
    script:
        "../scripts/measure_length.py"


rule follow_epochs:
    """Train the paper's method once more, and measure its F1 after each epoch."""
    input:
        splits=[TRAIN, VALIDATION, TEST],
    output:
        metrics=f"{METRICS}/epochs.csv",
        curve=f"{METRICS}/epochs-curve.csv",
    log:
        f"{RUN_LOGS}/epochs.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.training_job.threads
    resources:
        **GPU_JOB,
    params:
        run=run_name(),
        task=task_of,
        settings=lambda w: detector_settings(w) | {"epochs": CONFIG.gridworld.followed_epochs},
        code=code_of("follow_epochs.py", task_code),
    script:
        "../scripts/follow_epochs.py"
