rule train_detector:
    """Fit one method, with one variant of its settings, to a task's training episodes."""
    input:
        unpack(shared_predictor),
        episodes=TRAIN,
    output:
        model=MODEL,
        metrics=f"{METRICS}/fit.csv",
    log:
        f"{RUN_LOGS}/fit.log",
    wildcard_constraints:
        method=one_of({*PLAN.learned, *BLIND_METHODS}),
    priority: table3_first
    conda:
        ENVIRONMENT
    threads: CONFIG.training_job.threads
    resources:
        **GPU_JOB,
    params:
        run=run_name("training"),
        settings=detector_settings,
        code=code_of("train_detector.py", method_code),
    script:
        "../scripts/train_detector.py"


rule score:
    """Score every step of the test episodes, and measure how well the model predicts them."""
    input:
        model=scoring_model,
        episodes=TEST,
    output:
        scores=f"{SCORES}/test.csv",
        metrics=f"{METRICS}/accuracy.csv",
    log:
        f"{RUN_LOGS}/score-test.log",
    wildcard_constraints:
        method=one_of(PLAN.learned),
    conda:
        ENVIRONMENT
    threads: CONFIG.training_job.threads
    resources:
        **GPU_JOB,
    params:
        run=run_name(),
        changes=lambda w: RESCORED.get(w.variant, {}),
        code=code_of("score.py", method_code),
    script:
        "../scripts/score.py"


rule score_validation:
    """Score the episodes on which a threshold is chosen."""
    input:
        model=scoring_model,
        episodes=f"{EPISODES}/{{split}}.h5",
    output:
        scores=f"{SCORES}/{{split}}.csv",
    log:
        f"{RUN_LOGS}/score-{{split}}.log",
    wildcard_constraints:
        method=one_of(PLAN.learned),
        split="train|validation",
    conda:
        ENVIRONMENT
    threads: CONFIG.training_job.threads
    resources:
        **GPU_JOB,
    params:
        run=run_name(),
        changes=lambda w: RESCORED.get(w.variant, {}),
        code=code_of("score.py", method_code),
    script:
        "../scripts/score.py"


rule compare_policies:
    """Run `dsi compare` on an entry's first policy and one of its others."""
    input:
        episodes=lambda w: expand(TEST, task=[PLAN.compared[w.task], w.task], seed=0),
    output:
        report=f"{COMPARISON}/report.html",
        pairs=f"{COMPARISON}/compare.csv",
    log:
        f"{LOGS}/{{task}}/compare.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        task=task_of,
        settings=plain(CONFIG.forecast),
        code=code_of("compare_policies.py"),
    script:
        "../scripts/compare_policies.py"


rule explain_dataset:
    """Run `dsi explain` on your own recordings."""
    input:
        lambda w: CONFIG.datasets[w.dataset].files(),
    output:
        report=f"{DATASET}/report.html",
        scores=f"{DATASET}/scores.csv",
        checks=f"{DATASET}/checks.json",
        model=f"{DATASET}/model.safetensors",
    log:
        f"{DATASET}/explain.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.dataset_job.threads
    resources:
        **DATASET_JOB,
    params:
        arguments=lambda w: CONFIG.datasets[w.dataset].arguments(),
        contents=lambda w: CONFIG.datasets[w.dataset].contents(),
        code=code_of("explain_dataset.py", lambda w: method_code(CONFIG.datasets[w.dataset])),
    script:
        "../scripts/explain_dataset.py"


rule datasets:
    """Explain each dataset of the configuration."""
    input:
        expand(f"{DATASET}/report.html", dataset=CONFIG.datasets),
