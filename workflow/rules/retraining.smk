rule retrain_dqn:
    """Train DQN from scratch, with targets that look ahead to a detector's best step."""
    input:
        model=steering(MODEL),
    output:
        curve=f"{METRICS}/curve.csv",
        metrics=f"{METRICS}/learning.csv",
    log:
        f"{RUN_LOGS}/retrain.log",
    wildcard_constraints:
        method=one_of({*PLAN.learned, *BLIND_METHODS}),
    conda:
        ENVIRONMENT
    threads: lambda w: dqn_of(w).config.dqn_job.threads
    resources:
        **DQN_JOB,
    params:
        run=run_name("retraining"),
        task=lambda w: plain(dqn_of(w).environment),
        settings=lambda w: plain(dqn_of(w).config.dqn),
        steps=lambda w: dqn_of(w).config.steps,
        code=code_of("retrain_dqn.py", game_code, method_code),
    script:
        "../scripts/retrain_dqn.py"


rule retrain_baseline:
    """The same with a constant lookahead, or with the steps that truly matter."""
    output:
        curve=f"{METRICS}/curve.csv",
        metrics=f"{METRICS}/learning.csv",
    log:
        f"{RUN_LOGS}/retrain.log",
    wildcard_constraints:
        method=one_of([CONSTANT, TRUTH]),
    conda:
        ENVIRONMENT
    threads: lambda w: dqn_of(w).config.dqn_job.threads
    resources:
        **DQN_JOB,
    params:
        run=run_name("retraining"),
        task=lambda w: plain(dqn_of(w).environment),
        settings=lambda w: plain(dqn_of(w).config.dqn),
        steps=lambda w: dqn_of(w).config.steps,
        lookahead=lambda w: w.variant if w.method == CONSTANT else TRUTH,
        code=code_of("train_dqn.py", game_code),
    script:
        "../scripts/train_dqn.py"


rule retrain_shaped:
    """The same with rewards that are shaped by a value learned from recordings."""
    input:
        model=steering(MODEL, method="forecast", variant=base.DISCOUNTED),
        recordings=steering(TRAIN),
    output:
        curve=f"{METRICS}/curve.csv",
        metrics=f"{METRICS}/learning.csv",
    log:
        f"{RUN_LOGS}/retrain.log",
    wildcard_constraints:
        method=SHAPING,
    conda:
        ENVIRONMENT
    threads: lambda w: dqn_of(w).config.dqn_job.threads
    resources:
        **DQN_JOB,
    params:
        run=run_name("retraining"),
        task=lambda w: plain(dqn_of(w).environment),
        settings=lambda w: plain(dqn_of(w).config.dqn),
        steps=lambda w: dqn_of(w).config.steps,
        lookahead=lambda w: dqn_of(w).config.shaping_n,
        code=code_of(
            "retrain_shaped.py", game_code, lambda w: source_digest(method_module("forecast"))
        ),
    script:
        "../scripts/retrain_shaped.py"
