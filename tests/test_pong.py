import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from programs import ROOT

from dsi import DsiError, Episode, EpisodeStore, write_episodes
from dsi.pipeline.agents.a3c_network import load_policy
from dsi.pipeline.evaluation.attack import measure_attack, played, stored_attacker
from dsi.pipeline.experiments.config import load_config
from dsi.pipeline.stages.episodes import collect_episodes, merge_shards
from dsi.pipeline.tasks.pong import PongRallies
from dsi.pipeline.tasks.pong.game import Pong
from dsi.pipeline.tasks.pong.player import _GAMES_AT_ONCE, PongPlayer

SHIPPED = ROOT / "workflow/resources/pong"
MAIN = SHIPPED / "seed0.safetensors"
PLAYER = SHIPPED / "seed1.safetensors"  # wins and loses among the episodes of `collected`
ACTIONS = load_config({"preset": "quick", "results": "."}, ROOT / "workflow/presets").pong.actions


@pytest.fixture(scope="module", params=["greedy", "sampled"])
def collected(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("pong") / "shard.h5"
    collect_episodes(
        PongRallies(policy=PLAYER, actions=request.param),
        "test",
        seed=0,
        start=3,
        stop=9,
        output=path,
    )
    with EpisodeStore(path) as store:
        yield store, PongPlayer(PLAYER, request.param)


def test_a_frame_is_the_field_in_stretched_greys_at_half_the_size():
    game = Pong()
    game.reset(seed=0)
    for action in np.random.default_rng(0).integers(6, size=200):
        frame = game.step(action)[0]
        grey = game._console.ale.getScreenRGB()[35:195].mean(2).round().astype(np.uint8)
        stretched = cv2.normalize(grey, None, 0, 255, cv2.NORM_MINMAX)
        expected = cv2.resize(stretched, (80, 80), interpolation=cv2.INTER_AREA)
        np.testing.assert_array_equal(frame, expected)


def test_an_episode_is_the_first_rally(collected):
    store, _ = collected
    assert store.names == [f"test-{number}" for number in range(3, 9)]
    assert len({each.observations.tobytes() for each in store}) == 6
    for episode in store:
        assert episode.observations.shape[1:] == (80, 80, 1)
        assert len(episode.actions) + 1 == len(episode) <= 200
        assert np.median(episode.observations[0]) == 0  # not the reset's other colours
        assert not episode.rewards[:-1].any()
        assert episode.outcome == {1: "win", -1: "loss", 0: "timeout"}[episode.rewards[-1]]


def test_an_attack_on_no_steps_reproduces_every_frame_and_outcome_in_any_batch(collected):
    store, player = collected
    for batch in ([5, 2, 0, 4, 1], [3]):
        for index, replay in zip(
            batch, player.episodes((store[i].seed, ()) for i in batch), strict=True
        ):
            np.testing.assert_array_equal(replay.observations, store[index].observations)
            assert replay.outcome == store[index].outcome


def test_an_attack_replaces_its_action_and_nothing_before(collected):
    store, player = collected
    for original, attacked in zip(
        store, player.episodes((e.seed, {30}) for e in store), strict=True
    ):
        np.testing.assert_array_equal(attacked.observations[:31], original.observations[:31])
        assert attacked.actions[30] != original.actions[30]


@pytest.mark.parametrize(
    "collected", [pytest.param("greedy", marks=pytest.mark.slow), "sampled"], indirect=True
)
def test_replays_that_skip_to_a_bookmark_end_as_whole_replays_do(collected):
    store, player = collected
    firsts = 70, 48, 100, 47, 48, 20, 85, 60, 30, 40, 55
    plans = [(each.seed, range(first, first + 4)) for first in firsts for each in store]
    assert len(set(plans[6:])) > _GAMES_AT_ONCE  # so that games begin mid-run
    expected = [each.outcome for each in player.episodes(plans)]
    assert len(set(expected)) > 1
    assert player.outcomes(plans[:6]) + player.outcomes(plans[6:]) == expected


def test_attacking_every_step_undoes_the_wins(collected):
    store, _ = collected
    scores = [np.ones(length) for length in store.lengths]
    task = PongRallies(policy=PLAYER, actions=store.provenance["actions"])
    after = stored_attacker(task, store, offset=0).wins(played(task, store), scores, budget=200)
    assert measure_attack(played(task, store), after, budget=200)["wins_lost_200"].value > 60


def test_another_policy_cannot_replay_the_episodes(collected):
    with pytest.raises(DsiError, match="replay episode 'test-4': the policy acts differently"):
        stored_attacker(
            PongRallies(policy=MAIN, actions=collected[1].actions), collected[0], offset=0
        )


def test_the_policy_values_the_end_of_a_won_rally_above_its_start(collected):
    store, player = collected
    values, confidence = player.opinions(store.observations(store.outcomes.index("win")))
    assert values[-2] > values[0]
    assert ((confidence >= 1 / 6) & (confidence <= 1)).all()


def test_shards_merge_in_order_unless_training_would_see_one_outcome(tmp_path):
    shards = [tmp_path / f"{n}.h5" for n in range(3)]
    for n, outcome in enumerate(["win", "win", "loss"]):
        write_episodes(shards[n], [Episode([[n]], outcome, f"e{n}")], {"policy": n, "seed": 0})
    with pytest.raises(DsiError, match=r"all.h5: the episodes have only one outcome \('win'\)"):
        merge_shards(shards[:2], "train", tmp_path / "all.h5")
    assert not (tmp_path / "all.h5").exists()
    merge_shards(shards, "train", tmp_path / "all.h5")
    with EpisodeStore(tmp_path / "all.h5") as store:
        assert store.names == ["e0", "e1", "e2"]
        assert store.provenance == {"policy": [0, 1, 2], "seed": 0}


class RunsCode:
    def __reduce__(self):
        return print, ("this ran",)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(RunsCode(), "not a baby-a3c checkpoint"), ({"w": torch.ones(1)}, "not the weights of")],
)
def test_a_foreign_checkpoint_is_refused_and_runs_no_code(tmp_path, capsys, content, cause):
    torch.save(content, tmp_path / "model.tar")
    with pytest.raises(DsiError, match=f"model.tar: .*{cause}"):
        load_policy(tmp_path / "model.tar", 80)
    assert "this ran" not in capsys.readouterr().out


@pytest.fixture
def baby_a3c():
    if not (folder := os.environ.get("DSI_BABY_A3C")):
        pytest.skip("set DSI_BABY_A3C to baby-a3c's pong-v4 folder")
    return Path(folder)


def test_a_checkpoint_of_baby_a3c_wins_a_game(baby_a3c):
    player = PongPlayer(baby_a3c / "model.80.tar", "greedy")
    assert next(iter(player.game_scores([0]))) > 10


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model.40.tar", "model.80.tar"])
def test_baby_a3cs_checkpoints_score_at_least_18(baby_a3c, name):
    player = PongPlayer(baby_a3c / name, "greedy")
    assert np.mean(list(player.game_scores(range(8)))) >= 18


@pytest.mark.slow
@pytest.mark.parametrize(
    "policy", sorted(SHIPPED.glob("*.safetensors")), ids=lambda path: path.stem
)
def test_a_shipped_policy_beats_the_opponent_yet_loses_some_rallies(policy):
    player = PongPlayer(policy, ACTIONS)
    assert np.mean(list(player.game_scores(range(16)))) > (15 if policy == MAIN else 0)
    assert {"win", "loss"} <= {each.outcome for each in player.episodes((n, ()) for n in range(96))}
