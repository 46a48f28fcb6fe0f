for training in (training for each in PLAN.experiments for training in each.trainings):

    rule:
        name:
            f"train_{training.name}"
        output:
            **training.outputs,
        log:
            f"{LOGS}/policies/{training.name}.log",
        conda:
            ENVIRONMENT
        threads: training.size.threads
        resources:
            **request(training.size, CONFIG.slurm, gpu=training.gpu),
        params:
            call=call(training.job, **training.options),
            files=job_files,
        shell:
            COMMAND


for steered in filter(None, (each.retraining for each in PLAN.experiments)):

    rule:
        name:
            f"retrain_{steered.name}"
        input:
            unpack(steering_model),
        output:
            curve=f"{METRICS}/curve.csv",
            metrics=f"{METRICS}/learning.csv",
        log:
            f"{RUN_LOGS}/retrain.log",
        wildcard_constraints:
            task=one_of([steered.setup.name]),
        conda:
            ENVIRONMENT
        threads: steered.config.dqn_job.threads
        resources:
            **request(steered.config.dqn_job, CONFIG.slurm, gpu=True),
        params:
            call=call(
                "train.dqn",
                run=run_name("retraining"),
                task=steered.environment,
                settings=steered.config.dqn,
                steps=steered.config.steps,
                n=constant_n(steered),
                method=steering_method,
            ),
            files=job_files,
        shell:
            COMMAND


use rule cpu_job as pong_play with:
    input:
        lambda wildcards: pong.players(CONFIG)[wildcards.variant].files(),
    output:
        output=f"{METRICS}/play.csv",
    log:
        f"{RUN_LOGS}/play.log",
    params:
        call=call(
            "replay.play",
            run=run_name("pong"),
            task=lambda wildcards: pong.players(CONFIG)[wildcards.variant],
            games=CONFIG.pong.games,
            rallies=CONFIG.pong.attacked_episodes,
        ),
