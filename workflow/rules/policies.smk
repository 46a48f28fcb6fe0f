rule train_a3c:
    """Train a Pong policy, and keep it at each step count that the configuration names."""
    output:
        checkpoints=directory(f"{POLICIES}/pong_seed{{seed}}_{{channels}}ch/checkpoints"),
        curve=f"{POLICIES}/pong_seed{{seed}}_{{channels}}ch/curve.csv",
    log:
        f"{LOGS}/policies/pong_seed{{seed}}_{{channels}}ch.log",
    wildcard_constraints:
        channels=r"\d+",
    conda:
        ENVIRONMENT
    threads: CONFIG.pong.a3c_job.threads
    resources:
        **A3C_JOB,
    params:
        settings=lambda w: plain(CONFIG.pong.a3c) | {"channels": int(w.channels)},
        steps=lambda w: pong.snapshot_steps(CONFIG, int(w.seed), int(w.channels)),
        code=code_of("train_a3c.py"),
    script:
        "../scripts/train_a3c.py"


rule train_dqn:
    """Train the DQN that plays a game's dataset, and keep it at each evaluation."""
    output:
        checkpoints=directory(f"{POLICIES}/{{game}}/checkpoints"),
        curve=f"{POLICIES}/{{game}}/curve.csv",
        metrics=f"{POLICIES}/{{game}}/learning.csv",
    log:
        f"{LOGS}/policies/{{game}}.log",
    wildcard_constraints:
        game=one_of(PLAN.retrainings),
    conda:
        ENVIRONMENT
    threads: lambda w: dqn_of(w).config.dqn_job.threads
    resources:
        **DQN_JOB,
    params:
        run=lambda w: dict(
            experiment="retraining", task=w.game, method="dqn", variant="source", seed=SOURCE_SEED
        ),
        task=lambda w: plain(dqn_of(w).environment),
        settings=lambda w: plain(dqn_of(w).config.dqn),
        steps=lambda w: dqn_of(w).config.source_steps,
        lookahead=SOURCE_LOOKAHEAD,
        code=code_of("train_dqn.py", game_code),
    script:
        "../scripts/train_dqn.py"


rule take_policy:
    """One of a training's checkpoints."""
    input:
        checkpoints=f"{POLICIES}/{{training}}/checkpoints",
    output:
        policy=f"{POLICIES}/{{training}}/{{steps}}.safetensors",
    log:
        f"{LOGS}/policies/{{training}}-{{steps}}.log",
    wildcard_constraints:
        training="[^/]+",
        steps=r"\d+",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    script:
        "../scripts/take_policy.py"


rule play_pong:
    """Measure a Pong policy in whole games, and in first rallies."""
    input:
        policy=lambda w: pong_player(w).files(),
    output:
        metrics=f"{METRICS}/play.csv",
    log:
        f"{RUN_LOGS}/play.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.cpu_job.threads
    resources:
        **CPU_JOB,
    params:
        run=run_name("pong"),
        task=lambda w: plain(pong_player(w)),
        sizes={"games": CONFIG.pong.games, "rallies": CONFIG.pong.attacked_episodes},
        code=code_of("play_pong.py"),
    script:
        "../scripts/play_pong.py"


rule mujoco_assets:
    """Fetch the MuJoCo games' scenes and policies, which have no licence and are not shipped."""
    output:
        assets=PLAN.setups["kick-and-defend"].task.files(),
    log:
        f"{RESULTS}/mujoco_assets.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LOCAL_JOB,
    params:
        # Taking `output` keeps Snakemake from fetching them again when only the source changes.
        source=lambda w, output: CONFIG.mujoco.source,
        folder=lambda w, output: os.path.dirname(output[0]),
    script:
        "../scripts/mujoco_assets.py"
