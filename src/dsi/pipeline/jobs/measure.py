"""The jobs that turn stored scores, truth and models into metrics, and the truth's own baseline."""

import json
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from dsi.detectors.settings import DsiSettings
from dsi.episodes.curve import write_curve
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores, read_scores, write_scores
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.evaluation import f1, priors
from dsi.pipeline.evaluation.causes import hit_rate
from dsi.pipeline.evaluation.criticality import rank_correlation
from dsi.pipeline.evaluation.metrics import RunName, measure_spread, read_metrics, write_metrics
from dsi.pipeline.evaluation.ranking import ranking_auc
from dsi.pipeline.statistics import Estimate, over_episodes
from dsi.pipeline.tasks.registry import AnyTask


def _labelled(task: AnyTask, scores: Path, episodes: Path) -> tuple[list[Array], list[Array]]:
    """The scores and the labels of the episodes that have labels."""
    with EpisodeStore(episodes) as store:
        every, labels = read_scores(scores, store), task.labels(store)
    return [every[index] for index in labels], list(labels.values())


def position_prior(task: AnyTask, validation: Path, episodes: Path, output: Path) -> None:
    """Fit the prior to the validation episodes' ground truth, and score `episodes` with it."""
    with EpisodeStore(validation) as known, EpisodeStore(episodes) as store:
        prior = priors.position_prior(list(task.labels(known).values()))
        scores = (StepScores(prior(length)) for length in store.lengths)
        write_scores(output, zip(store.names, scores, strict=True))


def hits(run: RunName, task: AnyTask, scores: Path, episodes: Path, output: Path) -> None:
    """How often the top step lies at a cause, in the episodes that have one."""
    with EpisodeStore(episodes) as store:
        spread = measure_spread(read_scores(scores, store))
    found = hit_rate(*_labelled(task, scores, episodes), task.steps_allowed())
    write_metrics(output, run, {"hits": found, "spread": spread})


def hits_each(
    runs: list[RunName], task: AnyTask, scores: list[Path], episodes: Path, outputs: list[Path]
) -> None:
    for run, scored, output in zip(runs, scores, outputs, strict=True):
        hits(run, task, scored, episodes, output)


def published_f1(run: RunName, task: AnyTask, scores: Path, episodes: Path, output: Path) -> None:
    with EpisodeStore(episodes) as store:
        labels = [f1.published_labels(store.truth(index)) for index in task.labels(store)]
    scored, _ = _labelled(task, scores, episodes)
    found = {f"published_f1_{steps}": f1.published_f1(scored, labels, steps) for steps in (1, 2, 3)}
    write_metrics(output, run, {**found, "spread": measure_spread(scored)})


def strict_f1(
    run: RunName, task: AnyTask, scores: Path, episodes: Path, validation: list[Path], output: Path
) -> None:
    """At the threshold that is best on `validation`, which names other scores and episodes."""
    threshold = f1.best_strict_threshold(*_labelled(task, *validation))
    scored, labels = _labelled(task, scores, episodes)
    found = f1.strict_f1(scored, labels, threshold)
    write_metrics(output, run, {"strict_f1": found, "spread": measure_spread(scored)})


def detour_auc(run: RunName, task: AnyTask, scores: Path, episodes: Path, output: Path) -> None:
    scored, labels = _labelled(task, scores, episodes)
    found = {"detour_auc": ranking_auc(scored, labels), "spread": measure_spread(scored)}
    write_metrics(output, run, found)


def length_accuracy(run: RunName, train: Path, episodes: Path, output: Path) -> None:
    """Guess each episode's outcome from training episodes of its length."""
    with EpisodeStore(train) as known, EpisodeStore(episodes) as asked:
        guesses = priors.guess_from_length(known.lengths, known.outcomes, asked.lengths)
        right = np.array(guesses) == np.array(asked.outcomes)
    write_metrics(output, run, {"clean_accuracy": over_episodes(100 * right)})


def sensitivity(run: RunName, sweep: list[Path], output: Path) -> None:
    """The population standard deviation of the F1 over the values of one weight."""
    values = [read_metrics(path)["published_f1_2"].value for path in sweep]
    write_metrics(output, run, {"published_f1_std": Estimate(float(np.std(values)))})


def correlation(
    run: RunName, scores: Path, episodes: Path, criticality: Path, offset: int, output: Path
) -> None:
    """As in an attack, an action has the score of the frame `offset` steps after it."""
    with EpisodeStore(episodes) as store:
        every = read_scores(scores, store)
    trials = TypeAdapter(dict[int, dict[int, bool]]).validate_json(criticality.read_bytes())
    metrics = {"spread": measure_spread(every)}
    by_action = (np.pad(every[index], (0, offset))[offset:] for index in trials)
    if found := rank_correlation(zip(by_action, trials.values(), strict=True)):
        metrics["correlation"] = found
    write_metrics(output, run, metrics)


def margin(run: RunName, replays: Path, rival: Path, budget: int, output: Path) -> None:
    """The win rate (in points) or the return under an attack, less that under its rival."""
    own, other = (np.array(json.loads(f.read_bytes())[str(budget)]) for f in (replays, rival))
    unit = 100.0 if own.dtype == bool else 1.0
    write_metrics(output, run, {"margin": over_episodes(unit * own - unit * other)})


def epochs(
    run: RunName,
    task: AnyTask,
    splits: list[Path],
    settings: DsiSettings,
    curve: Path,
    output: Path,
) -> None:
    """Train the paper's method, and follow its published F1 by epoch."""
    from dsi.pipeline.evaluation.epochs import f1_by_epoch

    with ExitStack() as files:
        stores = [files.enter_context(EpisodeStore(each)) for each in splits]
        by_epoch, chosen = f1_by_epoch(task, stores, settings, run.seed)
    write_curve(curve, list(enumerate(by_epoch, 1)))
    write_metrics(output, run, chosen)


def predictor(run: RunName, model: Path, episodes: Path, of_returns: bool, output: Path) -> None:
    """Ask a model's return predictor about clean episodes and, if it has a mask, masked ones."""
    from dsi.detectors.api import load_model
    from dsi.detectors.methods.dsi import Dsi
    from dsi.detectors.methods.dsi_causal import DsiCausal
    from dsi.pipeline.evaluation.ablation import ablation
    from dsi.pipeline.evaluation.forecasts import forecast_accuracy, forecast_error
    from dsi.pipeline.evaluation.regression import blind_error, regression

    detector = load_model(model)
    with EpisodeStore(episodes) as store:
        if isinstance(detector, Dsi | DsiCausal):
            found = (regression if of_returns else ablation)(detector, store)
        else:
            found = (forecast_error if of_returns else forecast_accuracy)(detector, store)
        write_metrics(
            output, run, found | ({"blind_error": blind_error(store)} if of_returns else {})
        )
