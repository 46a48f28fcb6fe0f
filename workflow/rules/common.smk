# The plan, where the files lie, and the functions that answer for a job's wildcards.
import re
import sys
from pathlib import Path

from dsi.detectors.registry import BLIND_METHODS, method_module
from dsi.errors import DsiError
from dsi.pipeline.agents.settings import SHAPING, TRUTH
from dsi.pipeline.experiments import base, gridworld, mujoco, pong
from dsi.pipeline.experiments.base import CONSTANT, INSIDES, STRETCH_OF, WINDOW, WINDOW_OF
from dsi.pipeline.experiments.changes import RESCORED
from dsi.pipeline.experiments.config import load_config
from dsi.pipeline.experiments.plan import Plan, model_source
from dsi.pipeline.experiments.retraining import SOURCE_LOOKAHEAD, SOURCE_SEED
from dsi.pipeline.experiments.sections import BLIND_RULES
from dsi.pipeline.reporting.specs import TableSpec
from dsi.runtime.named import is_named
from dsi.runtime.sources import code_digest, named_digest, source_digest

try:
    CONFIG = load_config(config, Path(workflow.basedir, "workflow", "presets"))
    PLAN = Plan(CONFIG)
except DsiError as error:
    sys.exit(f"error: {error}")

RESULTS, OUT = CONFIG.results.as_posix(), CONFIG.folder.as_posix()
POLICIES, LOGS = f"{OUT}/policies", f"{OUT}/logs"
EPISODES = f"{OUT}/{base.EPISODES}"  # episodes/{task}/seed{seed}
MODEL = f"{OUT}/{base.MODEL}"  # models/{task}/seed{seed}/{method}/{variant}.safetensors
SCORES = f"{OUT}/{base.SCORES}"  # scores/{task}/seed{seed}/{method}/{variant}
METRICS = f"{OUT}/{base.METRICS}"  # metrics/{task}/seed{seed}/{method}/{variant}
TRAIN, VALIDATION, TEST = f"{EPISODES}/train.h5", f"{EPISODES}/validation.h5", f"{EPISODES}/test.h5"
SHARD = f"{EPISODES}/shards/{{split}}-{{start}}-{{stop}}.h5"
SECTION, TRACE = f"{OUT}/sections/{{name}}.json", f"{OUT}/provenance/{{name}}.json"
COMPARISON, RECEIPT = f"{OUT}/comparisons/{{task}}", f"{OUT}/published/{{experiment}}.json"
TASK_LOGS, RUN_LOGS = f"{LOGS}/{{task}}/seed{{seed}}", f"{LOGS}/{base.RUN}"
DATASET, REFERENCE = f"{RESULTS}/datasets/{{dataset}}", f"{RESULTS}/reference"

TABLES = [name for name, spec in PLAN.specs.items() if isinstance(spec, TableSpec)]
SHARDED = {name for name, setup in PLAN.setups.items() if setup.is_sharded}
RETRAINED = {each.setup.name: each for each in PLAN.retrainings.values()}


wildcard_constraints:
    dataset="[^/]+",
    task="[^/]+",
    method="[^/]+",
    variant="[^/]+",
    seed=r"\d+",
    split="train|validation|test",


def one_of(names):
    return "|".join(map(re.escape, sorted(names))) or "(?!)"


def of_methods(pattern, methods):
    return expand(pattern, method=methods, allow_missing=True)


def of_runs(pattern, runs):
    return [expand(pattern, **each, allow_missing=True)[0] for each in runs]


def plain(settings):
    """Snakemake notices a change only in a param that is made of built-in types."""
    return settings.model_dump(mode="json")


def code_of(script, *parts):
    """The param that reruns a job when the code behind its script, or one of its `parts`, changes."""
    file = Path(workflow.basedir, "workflow", "scripts", script)
    return lambda w: " ".join([code_digest(file), *(part(w) for part in parts)])


def method_code(w):
    return named_digest(w.method) if is_named(w.method) else source_digest(method_module(w.method))


def code_of_task(task):
    return " ".join(map(named_digest, [f"{type(task).__module__}:TASK", *task.named_code()]))


def task_code(w):
    return code_of_task(setup_of(w).task)


def game_code(w):
    return code_of_task(dqn_of(w).environment)


def run_name(experiment=None, **fixed):
    """The columns that name a metrics file's rows. Those that are not `fixed` are wildcards."""
    return lambda w: {
        "experiment": experiment or setup_of(w).experiment,
        **{key: fixed.get(key) or w[key] for key in ("task", "seed", "method", "variant")},
    }


def table3_first(w):
    """A priority. Snakemake would otherwise fit every model before it makes any table."""
    return int(w.task == "gridworld-s")


# Tasks and their episodes


def setup_of(w):
    return PLAN.setups[w.task]


def task_of(w):
    return plain(setup_of(w).task)


def task_files(w):
    return setup_of(w).task.files()


def shard_files(w):
    spans = setup_of(w).shards(w.split)
    return [SHARD.format(**w, start=start, stop=stop) for start, stop in spans]


def shard_task(w):
    return setup_of(w).shards(w.split)[int(w.start), int(w.stop)]


def pong_player(w):
    return pong.players(CONFIG)[w.variant]


# Detectors and their measures


def detector_settings(w):
    return PLAN.settings(w.task, w.method, w.variant)


def shared_predictor(w):
    """The default model of `dsi-causal`, for a variant that changes only its mask."""
    if not PLAN.shares_predictor(w.task, w.method, w.variant):
        return {}
    return {"predictor": MODEL.format(**{**w, "variant": base.DEFAULT_VARIANT})}


def scoring_model(w):
    return MODEL.format(seed=w.seed, **model_source(w.task, w.method, w.variant))


def attack_plan(w):
    setup = setup_of(w)
    budgets = PLAN.budgets(w.task, w.variant)
    return {"count": setup.attacked, "budgets": budgets, "offset": setup.offset}


def chosen_budget(w):
    """That for which a window or a stretch is chosen."""
    return PLAN.budgets(w.task, w.variant)[0]


def window_replays(w):
    variants = [f"{WINDOW_OF}{budget}" for budget in PLAN.budgets(w.task, w.variant)]
    return expand(f"{METRICS}/replays.json", **{**w, "method": WINDOW, "variant": variants})


def threshold_files(w):
    """The strict F1 chooses its threshold on these."""
    scores = of_methods(f"{SCORES}/validation.csv", w.get("method") or BLIND_METHODS)
    return [*scores, VALIDATION] if w.measure == "strict-f1" else []


def sweep_files(w):
    runs = gridworld.sweep(setup_of(w), w.method, w.variant).values()
    return [run.file(f"{base.METRICS}/published-f1.csv", w.seed) for run in runs]


# DQN


def dqn_of(w):
    """A source training has the wildcard `game`, and a retraining that of its dataset's `task`."""
    return PLAN.retrainings[w.game] if "game" in w.keys() else RETRAINED[w.task]


def steering(pattern, **fixed):
    """A file behind a retraining. Its seeds take the datasets, which may be fewer, in turn."""
    return lambda w: pattern.format(**{**w, **fixed, "seed": int(w.seed) % setup_of(w).seeds})


# Tables and figures


def spec_files(names, kinds=("csv", "md", "tex", "png", "pdf")):
    return [
        f"{OUT}/{'tables' if name in TABLES else 'figures'}/{name}.{kind}"
        for name in names
        for kind in kinds
        if (kind in ("png", "pdf")) != (name in TABLES)
    ]


def shown(file, content):
    """An output that `snakemake --report` includes."""
    experiments = {name: each.name for each in PLAN.experiments for name in each.specs}
    labels = {"name": "{name}", "content": content}
    return report(file, category=lambda w: experiments[w.name], labels=labels)


def comparisons_of(experiments):
    tasks = [task for task, first in PLAN.compared.items() if first in experiments]
    return expand(f"{COMPARISON}/report.html", task=tasks)


def chapters(names):
    """Those of a report that shows `names`."""
    own = {each.title: [n for n in each.specs if n in names] for each in PLAN.experiments}
    record = "provenance/NAME.json"
    return [dict(title=t, folder=OUT, names=own[t], record=record) for t in own if own[t]]


def published_files(names):
    return [*spec_files(names, ("csv", "md", "png")), *expand(SECTION, name=names)]


def metrics_behind(names):
    return sorted({file for name in names if name in TABLES for file in PLAN.specs[name].files})
