import json
import os
import shlex
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from dsi.detectors.registry import method_module, method_names
from dsi.errors import DsiError
from dsi.pipeline.attacks import WINDOW, window_run
from dsi.pipeline.benchmark.runs import BLIND_RULES, BenchmarkRuns, tolerance
from dsi.pipeline.config import load_config
from dsi.pipeline.experiments import experiments
from dsi.pipeline.gridworld.runs import MASKING, GridWorldRuns
from dsi.pipeline.mujoco.runs import GAMES, MujocoRuns
from dsi.pipeline.pong.runs import PongRuns
from dsi.pipeline.resources import request
from dsi.pipeline.retraining.runs import CONSTANT, retraining_runs
from dsi.pipeline.runs import RESCORED, model_source
from dsi.reporting.specs import FigureSpec, TableSpec
from dsi.runtime.sources import resource_digest, source_digest

try:
    CONFIG = load_config(config, Path(workflow.basedir, "workflow", "presets"))
    BENCHMARK = BenchmarkRuns(CONFIG)
except DsiError as error:
    sys.exit(f"error: {error}")

OUT = CONFIG.folder.as_posix()
EXPERIMENTS = experiments(CONFIG)
EXHIBITS = {name: spec for each in EXPERIMENTS for name, spec in each.exhibits.items()}
TRAINED = {(run.task, run.method, run.variant): run for each in EXPERIMENTS for run in each.trained}
LEARNED = {method for _, method, _ in TRAINED}
CHEAP_RULES = [*BLIND_RULES, "all-frames"]
TARGETS = {each.name: list(each.exhibits) for each in EXPERIMENTS} | {n: [n] for n in EXHIBITS}
REPORTED = [name for each in EXPERIMENTS if not each.left_out for name in each.exhibits]
LEFT_OUT = [each.left_out for each in EXPERIMENTS if each.left_out]
if unknown := set(CONFIG.reference) - set(TARGETS):
    sys.exit(f"error: config: reference: no target {min(unknown)!r}; allowed: {', '.join(TARGETS)}")
PUBLISHED = list({name: 0 for each in CONFIG.reference or REPORTED for name in TARGETS[each]})
SWEPT = {method: GridWorldRuns(CONFIG).swept(method) for method in MASKING}
PONG = PongRuns(CONFIG)
MUJOCO = MujocoRuns(CONFIG)
RETRAINING = {runs.task: runs for runs in retraining_runs(CONFIG)}

RUN = "{task}/seed{seed}/{method}/{variant}"
EPISODES = f"{OUT}/episodes/{{task}}/seed{{seed}}"
SHARD = f"{EPISODES}/shards/{{split}}-{{start}}-{{stop}}.h5"
MODEL = f"{OUT}/models/{RUN}.safetensors"
SCORES = f"{OUT}/scores/{RUN}"
METRICS = f"{OUT}/metrics/{RUN}"
REPLAYS = f"{METRICS}/replays.json"
SECTION = f"{OUT}/sections/{{name}}.json"
DATASET = f"{CONFIG.results.as_posix()}/datasets/{{dataset}}"
REFERENCE = f"{CONFIG.results.as_posix()}/reference"
LOGS = f"{OUT}/logs"
TRACE = f"{OUT}/provenance/{{name}}.json"
ENVIRONMENT = f"../../envs/{CONFIG.conda_environment}.yaml"

LOCAL_JOB = {"gpu": 0, "mem_mb": 1500}
CPU_JOB = request(CONFIG.cpu_job, CONFIG.slurm, gpu=False)
GPU_JOB = request(CONFIG.training_job, CONFIG.slurm, gpu=True)

# Snakemake puts this path unquoted into cluster jobs. From the checkout, it may have no space.
if " " in sys.executable:
    sys.executable = os.path.relpath(sys.executable)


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


def python():
    if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
        return f"PYTHONPATH={shlex.quote(os.path.join(workflow.basedir, 'src'))} python"
    return shlex.quote(sys.executable)


def job(name, options):
    """The command of a private job. If it fails, the end of its log is shown."""
    return python().replace("{", "{{").replace("}", "}}") + (
        f" -m dsi.jobs {name} {options}"
        " --gpus {resources.gpu} --reads {input:q} --writes {output:q} > {log:q} 2>&1"
        " || (tail -n 12 {log:q} >&2; exit 1)"
    )


def code(name, *chosen_by_name):
    """A param that changes with the job's source, so that an edit reruns it."""
    return source_digest(f"dsi.jobs.{name}", *chosen_by_name)


def code_with_method(name):
    return lambda wildcards: code(name, method_module(wildcards.method))


def run_name(experiment):
    """The columns that name a metrics file's rows."""
    keys = "task", "seed", "method", "variant"
    return lambda wildcards: json.dumps(
        {"experiment": experiment, **{key: wildcards[key] for key in keys}}
    )


def table3_first(wildcards):
    """A priority. Snakemake would otherwise fit every model before it makes any table."""
    return int(wildcards.task == "gridworld-s")


def settings_of_run(wildcards):
    run = TRAINED.get((wildcards.task, wildcards.method, wildcards.variant))
    return run.settings.model_dump_json() if run else "{}"


def model_of_run(wildcards):
    return MODEL.format(**{**wildcards, **model_source(wildcards.task, wildcards.variant)})


def scoring_changes(wildcards):
    return json.dumps(RESCORED.get(wildcards.variant, {}))


def one_of(names):
    return "|".join(sorted(names))


def exhibits_of_kind(kind):
    return one_of(name for name, spec in EXHIBITS.items() if isinstance(spec, kind))


def exhibit_inputs(wildcards):
    return EXHIBITS[wildcards.name].files


def exhibit_spec(wildcards):
    return EXHIBITS[wildcards.name].model_dump_json()


def experiment_of(wildcards):
    return next(each.name for each in EXPERIMENTS if wildcards.name in each.exhibits)


def shown(file, content):
    """An output that `snakemake --report` includes."""
    return report(file, category=experiment_of, labels={"exhibit": "{name}", "content": content})


def figure_job(wildcards):
    return EXHIBITS[wildcards.name].job


def figure_code(wildcards):
    return code(figure_job(wildcards))


def exhibit_files(names):
    tables = [name for name in names if isinstance(EXHIBITS[name], TableSpec)]
    figures = [name for name in names if name not in tables]
    return [
        *(f"{OUT}/tables/{name}.{kind}" for name in tables for kind in ("csv", "md", "tex")),
        *(f"{OUT}/figures/{name}.{kind}" for name in figures for kind in ("png", "pdf")),
        *(TRACE.format(name=name) for name in names),
    ]


def published_files(folder):
    """Without the print formats, to keep the repository small."""
    files = [each for each in exhibit_files(PUBLISHED) if each.endswith((".csv", ".md", ".png"))]
    return [folder + each.removeprefix(OUT) for each in files]


def published_metrics():
    tables = [EXHIBITS[name] for name in PUBLISHED if isinstance(EXHIBITS[name], TableSpec)]
    return sorted({file for table in tables for file in table.files})


def unpublished_note():
    missing = [name for name in EXHIBITS if name not in PUBLISHED]
    return [f"Not part of this run: {', '.join(missing)}."] if missing else []


def reference_folder(wildcards):
    return REFERENCE


def gridworld_episodes(wildcards):
    if wildcards.task == "gridworld-matched":
        return BENCHMARK.episodes(wildcards.task, wildcards.split)
    sizes = {"gridworld-s": CONFIG.gridworld.episodes_s, "gridworld-m": CONFIG.gridworld.episodes_m}
    return getattr(sizes[wildcards.task], wildcards.split)


def sweep_metrics(wildcards):
    runs = GridWorldRuns(CONFIG).sweep(wildcards.method, wildcards.variant).values()
    return [run.metrics("published-f1", int(wildcards.seed)) for run in runs]


def sweep_variants(method):
    return json.dumps({run.variant: run.settings.model_dump() for run in SWEPT[method]})


def sweep_job(method):
    size = CONFIG.training_job
    longer = size.model_copy(update={"runtime": size.runtime * len(SWEPT[method])})
    return request(longer, CONFIG.slurm, gpu=True)


def pong_shards(wildcards):
    shards = PONG.shards(wildcards.task, wildcards.split)
    return [SHARD.format(**wildcards, start=each.start, stop=each.stop) for each in shards]


def pong_shard_policy(wildcards):
    shards = PONG.shards(wildcards.task, wildcards.split)
    return next(each.policy for each in shards if each.start == int(wildcards.start))


def pong_policy_of_role(wildcards):
    return PONG.policies.file(wildcards.variant)


def pong_attacked_policy(wildcards):
    return PONG.policy(wildcards.task)


def pong_budgets(wildcards):
    return PONG.budgets(wildcards.task, wildcards.variant)


def window_shards(wildcards):
    shards = RETRAINING[wildcards.task].shards(wildcards.split)
    return [SHARD.format(**wildcards, start=start, stop=stop) for start, stop in shards]


def steering_model(wildcards):
    if wildcards.method == CONSTANT:
        return []
    seed = int(wildcards.seed) % RETRAINING[wildcards.task].detector_seeds
    return MODEL.format(**{**wildcards, "seed": seed})


def lookahead_option(wildcards):
    return f"--n {wildcards.variant}" if wildcards.method == CONSTANT else "--model"


def retraining_code(wildcards):
    constant = wildcards.method == CONSTANT
    return code("dqn_retrain") if constant else code_with_method("dqn_retrain")(wildcards)


def mujoco_source(wildcards, output):
    """Taking `output` keeps Snakemake from fetching the files again when only this changes."""
    return CONFIG.mujoco.source


def mujoco_folder(wildcards):
    return MUJOCO.assets.as_posix()


def mujoco_shards(wildcards):
    shards = MUJOCO.shards(wildcards.split)
    return [SHARD.format(**wildcards, start=start, stop=stop) for start, stop in shards]


def mujoco_budgets(wildcards):
    return MUJOCO.budgets(wildcards.variant)


def planted_episodes(wildcards):
    return BENCHMARK.episodes(f"planted-{wildcards.problem}-{wildcards.form}", wildcards.split)


def hit_tolerance(wildcards):
    return tolerance(wildcards.task)


def window_replays(wildcards):
    variant = window_run(CONFIG.folder, wildcards.task, wildcards.budget).variant
    return REPLAYS.format(**{**wildcards, "method": WINDOW, "variant": variant})


def dataset_files(wildcards):
    return CONFIG.datasets[wildcards.dataset].files()


def dataset_arguments(wildcards):
    return CONFIG.datasets[wildcards.dataset].arguments()


def dataset_contents(wildcards):
    return CONFIG.datasets[wildcards.dataset].contents()
