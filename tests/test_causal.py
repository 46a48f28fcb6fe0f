"""`dsi-causal` finds a planted cause, although the ending shows the outcome too."""

from itertools import pairwise

import numpy as np
import pytest
import torch

import dsi
from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.methods.dsi_causal import DsiCausal, _box_mean
from dsi.detectors.settings import CausalSettings
from dsi.episodes.scores import COLLAPSE_SPREAD, spread
from dsi.pipeline.evaluation.causes import hit_rate
from dsi.pipeline.experiments import changes
from dsi.pipeline.tasks.planted import planted_episode


def measured(problem="single", form="vectors", seed=0, count=400, **settings):
    """The percent of hits on new episodes, and the scores' spread."""
    episodes = [planted_episode(problem, form, n, None) for n in range(count + 100)]
    detector = dsi.fit(episodes[100:], "dsi-causal", seed=seed, settings=settings)
    scores = [detector.score(each.observations).score for each in episodes[:100]]
    causes = [each.truth["cause"] for each in episodes[:100]]
    return hit_rate(scores, causes, 1).value, spread(scores)


def untrained(**settings):
    data = DataSummary(observation_shape=(3,), longest=8, classes=("a", "b"))
    return DsiCausal(CausalSettings(**settings), data, 0).eval()


def batch_of(*lengths):
    steps = [np.random.default_rng(n).normal(size=(n, 3)) for n in lengths]
    return Batch.of(steps, np.zeros(len(lengths), int), 1, torch.device("cpu"))


def test_it_marks_the_cause():
    assert measured()[0] > 85


@pytest.mark.slow
def test_without_its_changes_it_does_not():
    assert measured(**changes.variants()["features"])[0] < 40


@pytest.mark.slow
@pytest.mark.parametrize(("problem", "form"), [("return", "vectors"), ("single", "video")])
def test_it_marks_the_cause_of_a_return_and_in_video(problem, form):
    assert measured(problem, form, count=1000)[0] > 80


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_no_seed_collapses(seed):
    hits, scores_spread = measured(seed=seed)
    assert hits > 85
    assert scores_spread > COLLAPSE_SPREAD


def test_the_predictor_cannot_see_ahead_or_past_the_mask():
    detector = untrained()
    inputs, mask = detector.inputs(batch_of(8)), torch.tensor([[1, 1, 0, 1, 1, 1, 1, 1.0]])
    changed = inputs.clone()
    changed[0, [2, 5]] += 1
    differs = (detector.forecasts(inputs, mask) != detector.forecasts(changed, mask)).any(2)
    assert differs[0].tolist() == [False] * 5 + [True] * 3


def test_no_mask_hides_the_start():
    detector = untrained()
    inputs, nothing = detector.inputs(batch_of(8)), torch.zeros(1, 8)
    start = inputs * (torch.arange(8) == 0)[:, None]
    assert start.any()
    assert torch.equal(detector.forecasts(inputs, nothing), detector.forecasts(start))


def test_a_mask_is_smoothed_within_its_own_episode():
    logits = torch.tensor([[3, 0, 0, 6.0], [1, 2, 99, 99]])
    smooth = _box_mean(logits, batch_of(4, 2), reach=0.25)
    assert smooth[0].tolist() == [1.5, 1, 2, 3]
    assert smooth[1, :2].tolist() == [1, 2]


def test_a_new_mask_on_a_trained_predictor_is_what_a_whole_fit_gives(planted_file):
    other = {"epochs": 2, "reverse_weight": 0, "budget": 0.3}
    usual, whole = (dsi.fit(planted_file, "dsi-causal", settings=s) for s in ({"epochs": 2}, other))
    with dsi.EpisodeStore(planted_file) as store:
        remasked, steps = usual.remasked(store, CausalSettings(**other)), store.observations(0)
    assert remasked.score(steps).score == pytest.approx(whole.score(steps).score, abs=1e-6)
    assert usual.score(steps).score != pytest.approx(whole.score(steps).score, abs=0.01)


def test_the_steps_weights_fall_over_the_ending():
    weights = untrained()._step_weights(batch_of(4, 2), ending=0.5)
    assert weights.numpy() == pytest.approx(np.array([[4, 4, 4, 1], [6.5, 6.5, 0, 0]]) / 13)
    last = untrained(every_step=False)._step_weights(batch_of(4, 2), ending=0.5)
    assert last.tolist() == [[0, 0, 0, 1], [0, 1, 0, 0]]


def test_a_marked_step_credits_those_before_it_and_none_after():
    detector = untrained(budget=0.5, lead=0.5)  # it fades by e in one of four steps
    detector.mask_logits = lambda *_: torch.tensor([[-50, -50, 50, -50.0]])
    expected = (1 - 1 / np.e) * np.array([np.e**-2, np.e**-1, 1, 0])
    assert detector.score(np.zeros((4, 3))).score == pytest.approx(expected)
    detector.mask_logits = lambda *_: torch.full((1, 4), 50.0)
    assert detector.score(np.zeros((4, 3))).score == pytest.approx([1] * 4)


def test_each_row_of_the_table_of_changes_makes_one_more_until_none_is_left():
    rows = [CausalSettings(**each).model_dump() for each in changes.variants().values()]
    rows += [CausalSettings(lead=0).model_dump(), CausalSettings().model_dump()]
    made = [{key for key in a if a[key] != b[key]} for a, b in pairwise(rows)]
    assert made == [
        *({"mask_changes"}, {"random_masks"}, {"budget", "compactness_weight", "smooth_mask"}),
        *({"every_step"}, {"ending"}, {"lead"}),
    ]
