TEST = f"{EPISODES}/test.h5"
ATTACKED = lambda wildcards: setup_of(wildcards).attacked


use rule cpu_job as attack with:
    input:
        task_files,
        episodes=TEST,
        scores=[f"{SCORES}/test.csv"],
    output:
        metrics=[f"{METRICS}/attack.csv"],
        replays=[REPLAYS],
    log:
        f"{RUN_LOGS}/attack.log",
    params:
        call=attack_call("replay.attack", runs=lambda w: [run_name()(w)], count=ATTACKED),


# The blind rules share one simulator, whose start takes longer than a small attack.
use rule cpu_job as attack_blind with:
    input:
        task_files,
        episodes=TEST,
        scores=expand(f"{SCORES}/test.csv", method=BLIND_RULES, allow_missing=True),
    output:
        metrics=expand(f"{METRICS}/attack.csv", method=BLIND_RULES, allow_missing=True),
        replays=expand(REPLAYS, method=BLIND_RULES, allow_missing=True),
    log:
        f"{TASK_LOGS}/blind-attacks-{{variant}}.log",
    params:
        call=attack_call(
            "replay.attack",
            runs=lambda w: [run_name(method=each)(w) for each in BLIND_RULES],
            count=ATTACKED,
        ),


ruleorder: attack_blind > attack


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
        call=attack_call("replay.window"),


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
