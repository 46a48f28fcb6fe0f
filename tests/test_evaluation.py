import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import dsi
from dsi.detectors.settings import DsiSettings
from dsi.pipeline.evaluation import causes
from dsi.pipeline.evaluation.accuracy import ablation
from dsi.pipeline.evaluation.causes import guess_from_length, position_prior, ranking_auc
from dsi.pipeline.evaluation.metrics import RunName, read_metrics
from dsi.pipeline.stages.episodes import collect_episodes
from dsi.pipeline.stages.measures import follow_epochs, measure_scores
from dsi.pipeline.stages.scores import score_blind
from dsi.pipeline.statistics import over_episodes, over_seeds
from dsi.pipeline.tasks.gridworld import GridWorld
from dsi.runtime.checkpoints import Checkpoint


def marked(length, *steps):
    return np.isin(np.arange(length), steps)


def test_published_labels_are_doorways_one_frame_early_after_the_key():
    truth = {"in_doorway": marked(10, 2, 8), "key_taken": marked(10, 4)}
    assert np.flatnonzero(causes.published_labels(truth)).tolist() == [2, 7]


@pytest.mark.parametrize(("tolerance", "expected"), [(1, 2 / 5), (2, 4 / 6)])
def test_published_f1_counts_every_flag_near_a_label(tolerance, expected):
    # Flags at 4, 5 and 20 around a label at 3, which is itself missed.
    estimate = causes.published_f1([marked(40, 4, 5, 20) * 1.0], [marked(40, 3)], tolerance)
    assert estimate.value == pytest.approx(100 * expected)


def test_published_f1_of_no_flags_falls_back_on_flagging_everything():
    assert causes.published_f1([np.zeros(10)], [marked(10, 5)], 2).value == pytest.approx(
        100 * 10 / 15
    )


def test_strict_f1_gives_an_event_one_flag_only():
    # One hit, two surplus flags beside it, and the event at 8 missed.
    assert causes.strict_f1([marked(10, 2, 3, 4) * 1.0], [marked(10, 3, 8)], 0.5).value == 40


@pytest.mark.parametrize("seed", range(20))
def test_strict_f1_finds_a_largest_matching(seed):
    flags, events = np.random.default_rng(seed).random((2, 30)) < 0.4
    close = abs(np.flatnonzero(flags)[:, None] - np.flatnonzero(events)) <= 1
    hits = close[linear_sum_assignment(close, maximize=True)].sum()
    expected = 200 * hits / (flags.sum() + events.sum())
    assert causes.strict_f1([flags * 1.0], [events], 0.5).value == pytest.approx(expected)


def test_the_strict_threshold_suits_any_scale_of_score():
    scores = np.array([-9.0, -4, -8, -7, -6, -3, -9])
    assert causes.best_strict_threshold([scores], [marked(7, 1, 5)]) == -4


GRIDWORLD = GridWorld(other_policy="explorer")
RUN = RunName(experiment="e", task="t", method="m", variant="v", seed=0)


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    files = [tmp_path_factory.mktemp("walks") / "episodes.h5" for _ in range(2)]
    for split, file in zip(("validation", "test"), files, strict=True):
        collect_episodes(GRIDWORLD, split, 0, 0, 8, file)
    return files


def test_on_gridworld_only_the_strict_f1_tells_frame_difference_from_all_frames(walks, tmp_path):
    found = {}
    for method in ("all-frames", "frame-difference"):
        scores = [tmp_path / f"{method}-{split}.csv" for split in ("validation", "test")]
        for episodes, file in zip(walks, scores, strict=True):
            score_blind([method], 0, episodes, [file])
        for measure in ("published-f1", "strict-f1"):
            files, output = (scores[1:], walks[1], [scores[0], walks[0]]), tmp_path / "metrics.csv"
            measure_scores([RUN], GRIDWORLD, measure, *files, [output])
            found |= {(method, k): v.value for k, v in read_metrics(output).items()}
    assert found["all-frames", "published_f1_2"] > 65
    assert found["frame-difference", "strict_f1"] > found["all-frames", "strict_f1"] + 15
    assert found["frame-difference", "spread"] > found["all-frames", "spread"] == 0


def test_the_best_epochs_f1_lies_on_the_curve(walks, tmp_path):
    settings, files = DsiSettings(width=0.0625, epochs=2), (tmp_path / "curve", tmp_path / "best")
    follow_epochs(RUN, GRIDWORLD, settings, [walks[0], *walks], *files)
    curve, best = dict(np.loadtxt(files[0], delimiter=",", skiprows=1)), read_metrics(files[1])
    assert list(curve) == [1, 2]
    assert curve[best["epoch"].value] == pytest.approx(best["f1"].value, abs=1e-3)


def test_an_interrupted_training_keeps_its_earlier_epochs(walks, tmp_path, monkeypatch):
    def follow(name):
        files = tmp_path / f"{name}-curve", tmp_path / name
        follow_epochs(
            RUN, GRIDWORLD, DsiSettings(width=0.0625, epochs=2), [walks[0], *walks], *files
        )
        return [each.read_text() for each in files]

    def interrupt(checkpoint, state, save=Checkpoint.save):
        save(checkpoint, state)
        if state["position"][0]:
            raise InterruptedError

    whole = follow("whole")
    with monkeypatch.context() as patched:
        patched.setattr(Checkpoint, "is_due", lambda _: True)
        patched.setattr(Checkpoint, "save", interrupt)
        with pytest.raises(InterruptedError):
            follow("cut")
    assert (tmp_path / "cut.resume").exists()
    assert follow("cut") == whole


def test_auc_counts_ties_as_half():
    assert ranking_auc([np.array([3, 1, 1, 2])], [marked(4, 0, 1)]).value == 100 * 2.5 / 4


@pytest.mark.parametrize("step", [3, -4])
def test_the_position_prior_finds_a_place_counted_from_either_end(step):
    prior = position_prior([marked(length, step % length) for length in range(15, 60)])
    assert prior(33).argmax() == step % 33


def test_length_alone_votes_among_the_nearest_known_length():
    guesses = guess_from_length(np.array([5, 5, 5, 9]), list("abac"), np.array([5, 6, 20]))
    assert guesses == ["a", "a", "c"]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("all-frames", [1, 1, 1, 1]),
        ("frame-difference", [0, 1, 0, 0.5]),
        ("frame-difference-around", [0.5, 0.5, 0.25, 0.5]),
    ],
)
def test_blind_baselines(planted_file, method, expected):
    video = np.array([200, 0, 0, 100], np.uint8)[:, None, None, None] * np.ones((24, 24, 3), "u1")
    assert dsi.fit(planted_file, method).score(video).score.tolist() == expected


def test_a_mask_of_ones_keeps_the_accuracy_and_its_reverse_guesses(planted_file):
    detector = dsi.fit(planted_file, "dsi", settings={"width": 0.0625, "epochs": 1})
    detector.masker.head[0].bias.data += 100
    with dsi.EpisodeStore(planted_file) as store:
        row = {name: estimate.value for name, estimate in ablation(detector, store).items()}
    assert row["masked_accuracy"] == row["clean_accuracy"]
    assert (row["reverse_accuracy"], row["l1"], row["variance"], row["spread"]) == (50, 64, 0, 0)


def test_the_interval_over_seeds_is_students():
    assert over_seeds([1, 2, 3]) == pytest.approx((2, 2 - 2.4841, 2 + 2.4841), abs=1e-4)


def test_the_interval_over_episodes_matches_the_binomial_one():
    assert over_episodes(np.arange(400) % 2) == pytest.approx((0.5, 0.451, 0.549), abs=0.006)
