import json
import os
import re
import shlex
import sys
from operator import itemgetter as wildcard
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from dsi.pipeline.agents.dqn.settings import SHAPING, TRUTH
from dsi.detectors.registry import method_names
from dsi.errors import DsiError
from dsi.pipeline.experiments import gridworld, paths, pong
from dsi.pipeline.experiments.config import load_config
from dsi.pipeline.experiments.plan import RESCORED, Plan, job_call, model_source
from dsi.pipeline.experiments.resources import request
from dsi.pipeline.experiments.sections import BLIND_RULES
from dsi.pipeline.reporting.specs import TableSpec
from dsi.runtime.sources import resource_digest

try:
    CONFIG = load_config(config, Path(workflow.basedir, "workflow", "presets"))
    PLAN = Plan(CONFIG)
except DsiError as error:
    sys.exit(f"error: {error}")

RESULTS, OUT = CONFIG.results.as_posix(), CONFIG.folder.as_posix()
EPISODES, MODEL = f"{OUT}/{paths.EPISODES}", f"{OUT}/{paths.MODEL}"
SCORES, METRICS = f"{OUT}/{paths.SCORES}", f"{OUT}/{paths.METRICS}"
SHARD = f"{EPISODES}/shards/{{split}}-{{start}}-{{stop}}.h5"
TEST, REPLAYS = f"{EPISODES}/test.h5", f"{METRICS}/replays.json"
SECTION, TRACE = f"{OUT}/sections/{{name}}.json", f"{OUT}/provenance/{{name}}.json"
LOGS = f"{OUT}/logs"
TASK_LOGS, RUN_LOGS = f"{LOGS}/{{task}}/seed{{seed}}", f"{LOGS}/{paths.RUN}"
TABLES = [name for name, spec in PLAN.specs.items() if isinstance(spec, TableSpec)]

# Snakemake puts this path unquoted into cluster jobs. From the checkout, it may have no space.
if " " in sys.executable:
    sys.executable = os.path.relpath(sys.executable)
PYTHON = shlex.quote(sys.executable)
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    PYTHON = f"PYTHONPATH={shlex.quote(os.path.join(workflow.basedir, 'src'))} python"
COMMAND = PYTHON.replace("{", "{{").replace("}", "}}") + (
    " -m dsi.pipeline.jobs --gpus {resources.gpu} <<< [{params.call:q},{params.files:q}]"
    " > {log:q} 2>&1 || (tail -n 12 {log:q} >&2; exit 1)"
)
LOCAL_JOB = {"gpu": 0, "mem_mb": 1500}
ENVIRONMENT = f"../../envs/{CONFIG.conda_environment}.yaml"


def one_of(names):
    return "|".join(map(re.escape, sorted(names))) or "(?!)"


wildcard_constraints:
    dataset="[^/]+",
    task="[^/]+",
    method="[^/]+",
    variant="[^/]+",
    seed=r"\d+",
    split="train|validation|test",


def drop_default_rate_limit():
    """With one, each finished job leaves Snakemake's scheduler another wake-up every second.

    A hundred jobs into a run, that keeps a core busy. A limit that the user chose stays.
    """
    limit = workflow.scheduler.job_rate_limiter
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def call(job, **options):
    """The param that names a function of `dsi.pipeline.jobs` and its options. A change reruns the job.

    `job` and each option may be a function of the wildcards.
    """

    def described(wildcards):
        def value(each):
            return each(wildcards) if callable(each) else each

        return job_call(value(job), {name: value(each) for name, each in options.items()})

    return described


def job_files(wildcards, input, output, threads):
    """The job's other arguments: each named input and output. A change here reruns nothing."""
    named = {**dict(input.items()), **dict(output.items())}
    return json.dumps({**named, "reads": input, "writes": output, "threads": threads})


def setup_of(wildcards):
    return PLAN.setups[wildcards.task]


def task_of(wildcards):
    return setup_of(wildcards).task


def task_files(wildcards):
    return task_of(wildcards).files()


def run_name(experiment=None, **fixed):
    """The columns that name a metrics file's rows."""
    return lambda w: {
        "experiment": experiment or setup_of(w).experiment,
        **{key: fixed.get(key) or w[key] for key in ("task", "seed", "method", "variant")},
    }


def table3_first(wildcards):
    """A priority. Snakemake would otherwise fit every model before it makes any table."""
    return int(wildcards.task == "gridworld-s")


def shard_files(wildcards):
    spans = setup_of(wildcards).shards(wildcards.split)
    return [SHARD.format(**wildcards, start=start, stop=stop) for start, stop in spans]


def shard_task(wildcards):
    return setup_of(wildcards).shards(wildcards.split)[int(wildcards.start), int(wildcards.stop)]


def shared_predictor(w):
    if not PLAN.shares_predictor(w.task, w.method, w.variant):
        return {}
    return {"predictor": MODEL.format(**{**w, "variant": paths.DEFAULT_VARIANT})}


def model_of(task, seed, method, variant):
    """The model that gives a run its scores."""
    return MODEL.format(seed=seed, **model_source(task, method, variant))


def scoring_model(w):
    return model_of(w.task, w.seed, w.method, w.variant)


def steering_model(wildcards):
    if wildcards.method in (paths.CONSTANT, TRUTH):
        return {}
    run = {**wildcards, "seed": int(wildcards.seed) % setup_of(wildcards).seeds}
    if wildcards.method != SHAPING:
        return {"model": MODEL.format(**run)}
    return {
        "model": MODEL.format(**run | {"method": "forecast", "variant": paths.DISCOUNTED}),
        "recordings": f"{EPISODES.format(**run)}/train.h5",
    }


def constant_n(steered):
    """For a retraining in which nothing chooses n."""
    return lambda w: {paths.CONSTANT: w.variant, SHAPING: steered.config.shaping_n}.get(w.method, 1)


def steering_method(wildcards):
    """The detector whose code a retraining runs."""
    others = {paths.CONSTANT: None, TRUTH: None, SHAPING: "forecast"}
    return others.get(wildcards.method, wildcards.method)


def measure_inputs(w):
    """What each of the measures that need no model reads."""
    if w.measure == "sensitivity":
        runs = gridworld.sweep(setup_of(w), w.method, w.variant).values()
        return {"sweep": [run.file(f"{paths.METRICS}/published-f1.csv", w.seed) for run in runs]}
    episodes, scores = EPISODES.format(**w), SCORES.format(**w)
    if w.measure == "length-accuracy":
        return {"train": f"{episodes}/train.h5", "episodes": f"{episodes}/test.h5"}
    more = {
        "strict-f1": {"validation": [f"{scores}/validation.csv", f"{episodes}/validation.h5"]},
        "correlation": {"criticality": f"{episodes}/criticality.json"},
    }
    return {"scores": f"{scores}/test.csv", "episodes": f"{episodes}/test.h5"} | more.get(
        w.measure, {}
    )


def of_runs(pattern, runs):
    """A file of each run, with the task and the seed left as wildcards."""
    return [
        pattern.format(task="{task}", seed="{seed}", method=run.method, variant=run.variant)
        for run in runs
    ]


def run_names(runs):
    return lambda w: [run_name(method=run.method, variant=run.variant)(w) for run in runs]


def shown(file, content):
    """An output that `snakemake --report` includes."""
    experiments = {name: each.name for each in PLAN.experiments for name in each.specs}
    labels = {"name": "{name}", "content": content}
    return report(file, category=lambda wildcards: experiments[wildcards.name], labels=labels)


def spec_files(names, folder=OUT, kinds=("csv", "md", "tex", "png", "pdf")):
    return [
        f"{folder}/{'tables' if name in TABLES else 'figures'}/{name}.{kind}"
        for name in names
        for kind in kinds
        if (kind in ("png", "pdf")) != (name in TABLES)
    ]
