ENTRANTS = mujoco.entrants(PLAN.setups["kick-and-defend"])
USUAL = {"variant": base.DEFAULT_VARIANT}


ruleorder: score_by_stretch > score > score_blind
ruleorder: attack_blind > attack


rule score_by_stretch:
    """Mark consecutive steps, as far before a detector's marks as does most harm in validation."""
    input:
        task_files,
        validation=VALIDATION,
        validation_marks=of_runs(f"{SCORES}/validation.csv", [USUAL])[0],
        episodes=TEST,
        marks=of_runs(f"{SCORES}/test.csv", [USUAL])[0],
    output:
        scores=f"{SCORES}/test.csv",
    log:
        f"{RUN_LOGS}/score-test.log",
    wildcard_constraints:
        variant=STRETCH_OF + r"\d+",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        task=task_of,
        budget=chosen_budget,
        offset=lambda w: setup_of(w).offset,
        code=code_of("score_by_stretch.py", task_code),
    script:
        "../scripts/score_by_stretch.py"


rule attack:
    """Replay the test episodes with other actions at a method's highest-scoring steps."""
    input:
        task_files,
        episodes=TEST,
        scores=[f"{SCORES}/test.csv"],
    output:
        metrics=[f"{METRICS}/attack.csv"],
        replays=[f"{METRICS}/replays.json"],
    log:
        f"{RUN_LOGS}/attack.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        runs=lambda w: [run_name()(w)],
        task=task_of,
        plan=attack_plan,
        code=code_of("attack.py", task_code),
    script:
        "../scripts/attack.py"


rule attack_blind:
    """The same for all blind rules, which share the simulator and each replay's start."""
    input:
        task_files,
        episodes=TEST,
        scores=of_methods(f"{SCORES}/test.csv", BLIND_RULES),
    output:
        metrics=of_methods(f"{METRICS}/attack.csv", BLIND_RULES),
        replays=of_methods(f"{METRICS}/replays.json", BLIND_RULES),
    log:
        f"{TASK_LOGS}/attack-blind-{{variant}}.log",
    wildcard_constraints:
        variant=f"(?!{STRETCH_OF})[^/]+",  # only one of them has a stretch
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        runs=lambda w: [run_name(method=each)(w) for each in BLIND_RULES],
        task=task_of,
        plan=attack_plan,
        code=code_of("attack.py", task_code),
    script:
        "../scripts/attack.py"


rule attack_as_edge:
    """Attack a MuJoCo game under EDGE's protocol."""
    input:
        task_files,
        episodes=TEST,
        scores=of_runs(f"{SCORES}/test.csv", ENTRANTS),
    output:
        metrics=of_runs(f"{METRICS}/edge.csv", [*ENTRANTS, *mujoco.UNATTACKED]),
    log:
        f"{TASK_LOGS}/attack-as-edge.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        runs=lambda w: [run_name(**each)(w) for each in [*ENTRANTS, *mujoco.UNATTACKED]],
        task=task_of,
        budget=mujoco.PAPER_BUDGET,
        code=code_of("attack_as_edge.py", task_code),
    script:
        "../scripts/attack_as_edge.py"


rule measure_margin:
    """Compare an attack with the best fixed window's, episode by episode."""
    input:
        replays=f"{METRICS}/replays.json",
        rivals=window_replays,
    output:
        metrics=f"{METRICS}/margin.csv",
    log:
        f"{RUN_LOGS}/margin.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        run=run_name("benchmark"),
        code=code_of("measure_margin.py"),
    script:
        "../scripts/measure_margin.py"


rule probe_criticality:
    """Ask the simulator which steps mattered, by disturbing won episodes at each place."""
    input:
        task_files,
        episodes=TEST,
    output:
        trials=f"{EPISODES}/criticality.json",
    log:
        f"{TASK_LOGS}/criticality.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        task=task_of,
        probes={
            "count": CONFIG.benchmark.criticality_episodes,
            "stride": CONFIG.benchmark.criticality_stride,
        },
        code=code_of("probe_criticality.py", task_code),
    script:
        "../scripts/probe_criticality.py"


rule measure_correlation:
    """Compare a method's scores with that answer."""
    input:
        scores=f"{SCORES}/test.csv",
        episodes=TEST,
        criticality=f"{EPISODES}/criticality.json",
    output:
        metrics=f"{METRICS}/correlation.csv",
    log:
        f"{RUN_LOGS}/correlation.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        run=run_name("benchmark"),
        offset=lambda w: setup_of(w).offset,
        code=code_of("measure_correlation.py"),
    script:
        "../scripts/measure_correlation.py"
