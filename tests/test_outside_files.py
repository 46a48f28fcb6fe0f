"""Files that other people's programs wrote, against facts measured with those programs."""

import os
from pathlib import Path

import numpy as np
import pytest
from recordings import imported

import dsi

DOOR, ISAAC = "AgileRL+AgileRL", "seosangryeong+IsaacLab_snake"
STUDIO = "ioai-tech+lerobot-studio/tests/fixtures/datasets"
GYM = "charbel-a-hC+ups-marl-benchmark/logs"
ZOO = "DLR-RM+rl-trained-agents"


@pytest.fixture
def outside():
    if not (folder := os.environ.get("DSI_OUTSIDE")):
        pytest.skip("set DSI_OUTSIDE to the folder of other projects' episode files")
    return Path(folder)


@pytest.mark.parametrize(
    ("source", "count", "steps", "shape"),
    [
        (DOOR, 25, 6729 + 25, (39,)),
        (ISAAC, 26, 2328 + 3736, (94,)),
        ("YifanTian07+G1-policy-train", 1, 221, (55, 74, 3)),
        ("jackvial+lerobot-data-studio", 5, 1217, (6,)),
        (f"{STUDIO}/lerobotv2", 2, 6, (64, 64, 3)),
        (f"{STUDIO}/lerobotv2-image", 2, 6, (64, 64, 3)),
        (f"{STUDIO}/lerobotv3", 2, 6, (64, 64, 3)),
        (f"{GYM}/videos", 12, 1035, (45, 91, 3)),
        (f"{GYM}/gym-results", 2, 62, (32, 128, 3)),
        ("greydanus+baby-a3c", 1, 151, (73, 56, 3)),
        ("hill-a+stable-baselines", 100, 20000, (3,)),
        ("HumanCompatibleAI+imitation", 56, 11256, (3,)),
    ],
)
def test_sizes(outside, tmp_path, source, count, steps, shape):
    episodes = imported(outside / source, tmp_path).values()
    assert (len(episodes), sum(map(len, episodes))) == (count, steps)
    assert {each.observations.shape[1:] for each in episodes} == {shape}


def test_outcomes(outside, tmp_path):
    def of(source, *outcomes, **options):
        return [
            e.outcome for e in imported(outside / source, tmp_path, *outcomes, **options).values()
        ]

    assert [of(DOOR)[i] for i in (0, 1, 22)] == pytest.approx([524.98, 234.87, 1504.95], abs=0.01)
    at_the_end = np.array(of(DOOR, outcome_column="success")) == "success"
    assert np.flatnonzero(at_the_end).tolist() == [11, 16, 18, 22, 23, 24]
    assert of(DOOR, outcome_column="ever_success").count("success") == 8
    assert of(ISAAC) == ["success"] * 10 + ["failure"] * 16
    assert of("hill-a+stable-baselines")[0] == pytest.approx(-1.6799, abs=1e-4)
    assert of("HumanCompatibleAI+imitation")[:3] == pytest.approx([-127.21, -126.07, -386.38], 1e-4)
    statistics = next((outside / GYM).rglob("*.stats.json"))
    assert of(f"{GYM}/gym-results", statistics) == pytest.approx([20.0202, 21.0202], abs=1e-4)


def test_monitors(outside, tmp_path):
    def of(monitor, count):
        episodes = imported(np.zeros((count, 1, 1)), tmp_path, outside / ZOO / monitor)
        return [each.outcome for each in episodes.values()]

    returns = of("a2c/LunarLander-v2_1/0.monitor.csv", 108)
    assert (returns[0], min(returns), max(returns)) == (-67.073825, -552.212037, 307.568947)
    assert of("her/parking-v0_1/0.monitor.csv", 1645).count("success") == 1490
    with pytest.raises(dsi.DsiError, match="outcomes, but no recordings"):
        imported(outside / ZOO, tmp_path)
