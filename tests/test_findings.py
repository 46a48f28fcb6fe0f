"""What moved the forecast, the groups of failures, and how a notebook shows them."""

import json
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup
from pages import MARKUP, marked_folder

import dsi
from dsi.detectors.data import DataSummary
from dsi.explaining.attribution import Attribution, Region, attribute
from dsi.explaining.clusters import clusters_of
from dsi.explaining.grouping import Case, by_ending, groups_of_kind
from dsi.explaining.moments import Moment
from dsi.explaining.occlusion import ForecastOcclusion, Occlusion
from dsi.explaining.states import States

SIGNALS = [f"s{n}" for n in range(8)]
SIGNALS[2] = f"$grip$ {MARKUP}"


def faulty_runs(count=60):
    """In failures signal 2 dips, or 5 jumps either way. Signal 7 jumps far more, in every run."""
    rng = np.random.default_rng(0)
    for number in range(count):
        signals, step = rng.normal(0, 0.1, (24, 8)), int(rng.integers(5, 18))
        signals[[step, rng.integers(3, 20)], 7] += rng.normal(0, 20, 2)
        if kind := ["dip", "jump", "", ""][number % 4]:
            signals[step:, 2 if kind == "dip" else 5] += (
                -2 if kind == "dip" else rng.choice([-2, 2])
            )
        names = {"observations": SIGNALS}
        yield dsi.Episode(signals, not kind, f"{kind or 'good'}{number}", signal_names=names)


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("findings")
    unlabelled = replace(next(faulty_runs()), name="new", outcome=None)
    return dsi.explain([*faulty_runs(), unlabelled], output=folder, folds=3), folder


def test_failures_are_grouped_by_their_fault(explained):
    found, folder = explained
    moments = {name: each.step for group in found.groups for name, each in group.moments.items()}
    # A failure is grouped by its moment, so one whose fault was missed may fall into either group.
    moves = {run.name: abs(np.diff(run.observations[:, [2, 5]].sum(1))) for run in faulty_runs()}
    planted = {name: each.argmax() + 1 for name, each in moves.items() if "good" not in name}
    missed = [name for name, step in planted.items() if abs(moments[name] - step) > 1]
    assert len(missed) <= 1
    faults = [
        {name.rstrip("0123456789") for name in group.episodes if name not in missed}
        for group in found.groups
    ]
    assert sorted(faults[:2], key=min) == [{"dip"}, {"jump"}]
    assert faults[2:] == [{"new"}, {"good"}]
    assert f"{SIGNALS[2]} (falling)" in found.groups[faults.index({"dip"})].says
    assert {partner[:4] for partner, _ in found.partners.values()} == {"good"}
    stored = json.loads((folder / "checks.json").read_text())["groups"]
    assert [each["episodes"] for each in stored] == [each.episodes for each in found.groups]


def test_the_deciding_signal_ranks_above_a_louder_one(explained):
    found, _ = explained
    right = [
        found.attributions[name][moment.step][0].signal == (5 if name[0] == "j" else 2)
        for group in found.groups[:3]
        for name, moment in group.moments.items()
    ]
    assert len(right) == 31
    assert np.mean(right) >= 0.9


def test_points_without_structure_stay_one_cluster():
    noise = np.random.default_rng(0).normal(size=(60, 8))
    three = noise + 8 * np.eye(8)[np.arange(60) % 3]
    assert not clusters_of([noise], 1).any()
    assert not clusters_of([noise[:, :1] / 3], 1).any()
    assert not clusters_of([np.zeros((9, 2))], 1).any()
    labels = clusters_of([noise, three], 1).reshape(20, 3)
    assert (labels == labels[0]).all()
    assert len(set(labels[0])) == 3


def test_a_split_that_other_episodes_would_not_repeat_is_not_made():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 60)
    assert not clusters_of([9 * np.column_stack([np.cos(angles), np.sin(angles)])], 1).any()


def test_failures_at_a_time_limit_are_told_from_those_that_ended_early():
    lengths = np.array([400, 90, 400, 130, 399, 250, 400, 170, 60])
    endings = by_ending(list(range(9)), lengths)
    assert endings == {"ended early": [1, 3, 5, 7, 8], "ran out of time": [0, 2, 4, 6]}
    for without_a_pile in (np.arange(60, 81).repeat(6), np.full(20, 50)):
        assert list(by_ending(list(range(len(without_a_pile))), without_a_pile)) == [""]


def test_one_fault_is_one_group_whatever_befell_the_most_similar_success(tmp_path):
    """A third of the successes survive the same jump."""
    rng = np.random.default_rng(0)
    runs = rng.normal(0, 0.05, (80, 20, 3))
    runs[:40, 10:, 0] += 3
    runs[40::3, 10:, 0] += 3
    episodes = [dsi.Episode(each, n >= 40) for n, each in enumerate(runs)]
    groups = marked_folder(tmp_path, episodes, lambda n: 10 if n < 40 else None).groups
    assert len(groups[0].episodes) >= 36


def test_signals_for_the_page_group_the_failures_of_a_camera(tmp_path):
    frames = np.zeros((24, 8, 8, 1), np.uint8)
    runs = [
        replace(e, observations=frames, shown={"state": e.observations}) for e in faulty_runs(24)
    ]
    steps = [
        int(np.abs(np.diff(e.shown["state"][:, :7], axis=0)).max(1).argmax()) + 1 for e in runs
    ]
    groups = marked_folder(tmp_path, runs, steps.__getitem__).groups
    assert sorted("".join({name[0] for name in group.episodes}) for group in groups) == [*"dgj"]


def test_a_picture_is_grouped_only_by_what_moved_the_forecast(tmp_path):
    """A lamp at the left or at the right is the fault. Half of the runs also flash."""
    frames = np.full((24, 8, 32, 32, 3), 60, np.uint8)
    frames[0:12:2, 4, :8] = 255
    frames[:6, 4:, 24:, :8] = frames[6:12, 4:, 24:, 24:] = 200
    episodes = [dsi.Episode(each, n >= 12) for n, each in enumerate(frames)]
    dsi.write_episodes(tmp_path / "e.h5", episodes)
    lamps = [Region(0.75 * (n >= 6), 0.75, 0.25, 0.25) for n in range(12)]
    causes = [[Attribution("", 1, "observations", None, each, frames[0, 4])] for each in lamps]
    cases = [Case(n, Moment(4, 4, None, 0.5, "hurt"), causes[n], [(12, 4)]) for n in range(12)]
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        groups = groups_of_kind("failure", "", cases, [], States(store), 1)
    assert [sorted(map(int, each.episodes)) for each in groups] == [[*range(6)], [*range(6, 12)]]


class Lamp(dsi.Detector):
    """It forecasts from one thing alone: a patch of the camera `side`, or the signal 150."""

    method = "lamp"

    def __init__(self):
        super().__init__(None, DataSummary(observation_shape=()), 0)

    def score(self, streams):
        seen = (
            streams["side"][:, 4:8, 22:26].mean((1, 2, 3))
            if "side" in streams
            else streams["a"][:, 150]
        )
        return dsi.StepScores(0 * seen, seen)

    _score = score


def test_the_region_holds_what_the_model_reads_and_no_other_change():
    top, side = np.random.default_rng(0).integers(100, size=(2, 8, 32, 32, 3), dtype=np.uint8)
    side[5, 4:8, 22:26] = side[5, 16:, :16] = top[5] = 255
    [cause] = attribute(Occlusion(Lamp(), {"top": top, "side": side}, 3, 5, {}), {})
    left, upper, width, height = 32 * np.array(cause.region)
    assert (cause.name, cause.share) == ("side", 1)
    assert left <= 22 < 26 <= left + width <= left + 12
    assert upper <= 4 < 8 <= upper + height <= 12


def test_one_of_very_many_signals_is_found():
    signals = np.random.default_rng(0).normal(size=(8, 300))
    [cause] = attribute(
        Occlusion(Lamp(), {"a": signals}, 3, 5, {}), {"a": list(map(str, range(300)))}
    )
    assert (cause.name, cause.share) == ("150", 1)


@pytest.mark.parametrize("has_camera", [False, True])
def test_the_quick_occlusion_agrees_with_the_detector(has_camera):
    """It forecasts from one step, and so equals a detector that has no memory."""
    rng = np.random.default_rng(0)

    def streams():
        camera = (
            {"camera": rng.integers(256, size=(9, 12, 16, 3), dtype=np.uint8)} if has_camera else {}
        )
        return {**camera, "a": rng.normal(size=(9, 3)), "b": rng.normal(size=(9, 2))}

    episodes = [dsi.Episode(streams=streams(), outcome=n % 2 == 0) for n in range(12)]
    fitted = dsi.fit(episodes, settings={"epochs": 20, "memory": False, "drift": False})
    model, seen = fitted.members[0], dict(episodes[0].streams)
    variants = {key: rng.integers(3, size=(6, *each.shape[1:3])) for key, each in seen.items()}
    given = model, seen, 3, 6, {"a": np.ones(3), "b": -np.ones(2)}
    model.blend.weights[:] = 1  # or noise would get no weight
    quick, slow = (kind(*given).responses(variants) for kind in (ForecastOcclusion, Occlusion))
    assert np.ptp(slow[:, 1]) > 1e-2
    assert quick[:, 0] == pytest.approx(slow[:, 1], abs=1e-4)


def test_a_notebook_shows_the_verdict_and_the_moments(explained):
    found, _ = explained
    shown = BeautifulSoup(found._repr_html_(), "html.parser")
    assert shown.text.strip().startswith(f"Verdict: {found.verdict}.")
    name = next(name for group in found.groups for name in group.examples if "dip" in name)
    cells = [cell.text for cell in shown.find(string=name).find_parent("tr")("td")]
    assert (cells[1], cells[4]) == (str(found.moments[name][0].step), "hurt")
    assert cells[5].startswith(SIGNALS[2])
    assert not shown("img")


def test_an_episode_is_plotted(explained, tmp_path):
    pytest.importorskip("matplotlib").use("agg")
    found, _ = explained
    score, forecast, signal, *_ = (figure := found.plot("DIP4")).axes
    assert score.lines[0].get_ydata() == pytest.approx(found.scores["dip4"].score)
    assert forecast.lines[0].get_ydata() == pytest.approx(found.scores["dip4"].chances["success"])
    assert signal.get_title("left").startswith(SIGNALS[2])
    figure.savefig(tmp_path / "episode.png")
    with pytest.raises(dsi.DsiError, match="no episode 'absent'"):
        found.plot("absent")
