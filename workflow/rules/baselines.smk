rule score_blind:
    """Score by the rules that learn nothing, such as random steps and frame difference."""
    input:
        episodes=f"{EPISODES}/{{split}}.h5",
    output:
        scores=of_methods(f"{SCORES}/{{split}}.csv", BLIND_METHODS),
    log:
        f"{TASK_LOGS}/blind-scores-{{variant}}-{{split}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        methods=BLIND_METHODS,
        code=code_of("score_blind.py", lambda w: source_digest(method_module("random"))),
    script:
        "../scripts/score_blind.py"


rule score_by_position:
    """Score a step by how often its place matters in the validation episodes."""
    input:
        validation=VALIDATION,
        episodes=f"{EPISODES}/{{split}}.h5",
    output:
        scores=f"{SCORES}/{{split}}.csv",
    log:
        f"{RUN_LOGS}/score-{{split}}.log",
    wildcard_constraints:
        method="position-prior",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        task=task_of,
        code=code_of("score_by_position.py", task_code),
    script:
        "../scripts/score_by_position.py"


rule score_by_window:
    """Mark the fixed window whose attack does most harm in the validation episodes."""
    input:
        task_files,
        validation=VALIDATION,
        episodes=TEST,
    output:
        scores=f"{SCORES}/test.csv",
    log:
        f"{RUN_LOGS}/score-test.log",
    wildcard_constraints:
        method=WINDOW,
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        task=task_of,
        budget=chosen_budget,
        offset=lambda w: setup_of(w).offset,
        code=code_of("score_by_window.py", task_code),
    script:
        "../scripts/score_by_window.py"


rule score_by_policy:
    """Score a frame by the Pong policy's own value, and by its confidence."""
    input:
        task_files,
        episodes=TEST,
    output:
        scores=of_methods(f"{SCORES}/test.csv", INSIDES),
    log:
        f"{TASK_LOGS}/policy-scores-{{variant}}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        task=task_of,
        code=code_of("score_by_policy.py"),
    script:
        "../scripts/score_by_policy.py"
