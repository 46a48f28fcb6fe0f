# These do the work of `score` and `measure` for several runs in one job, since starting Python
# takes longer than most of that work, and a cluster's scheduler limits the number of jobs.
OF_SCORES = {"hits", "published-f1", "strict-f1", "attack"}

for name, runs in PLAN.batches("score", OF_SCORES, PLAN.learned).items():
    defaults = [run for run in runs if run.variant == paths.DEFAULT_VARIANT]
    runs = defaults + [run for run in runs if run not in defaults]

    rule:
        name:
            name
        input:
            models=[model_of(run.task, "{seed}", run.method, run.variant) for run in runs],
            episodes=TEST,
        output:
            outputs=of_runs(f"{SCORES}/test.csv", runs),
            metrics=of_runs(f"{METRICS}/accuracy.csv", defaults),
        log:
            f"{TASK_LOGS}/{name}.log",
        wildcard_constraints:
            task=one_of([runs[0].task]),
        conda:
            ENVIRONMENT
        threads: CONFIG.training_job.threads
        resources:
            **request(CONFIG.training_job, CONFIG.slurm, gpu=True),
        params:
            call=call(
                "detect.score_each",
                runs=run_names(runs),
                methods=[run.method for run in runs],
                changes=[RESCORED.get(run.variant, {}) for run in runs],
            ),
            files=job_files,
        shell:
            COMMAND

    workflow.ruleorder(name, "score_and_accuracy", "score")


for name, runs in PLAN.batches("hits", {"hits"}).items():

    rule:
        name:
            name
        input:
            scores=of_runs(f"{SCORES}/test.csv", runs),
            episodes=TEST,
        output:
            outputs=of_runs(f"{METRICS}/hits.csv", runs),
        log:
            f"{TASK_LOGS}/{name}.log",
        wildcard_constraints:
            task=one_of([runs[0].task]),
        localrule: True
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            **LOCAL_JOB,
        params:
            call=call("measure.hits_each", runs=run_names(runs), task=task_of),
            files=job_files,
        shell:
            COMMAND

    workflow.ruleorder(name, "measure")
