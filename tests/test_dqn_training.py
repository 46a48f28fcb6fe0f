import numpy as np
import pytest
import torch
from programs import ROOT

import dsi
from dsi import EpisodeStore
from dsi.detectors.api import detector_class
from dsi.detectors.data import DataSummary
from dsi.pipeline.agents.dqn import Training, TrueScores
from dsi.pipeline.agents.dqn_network import Playthrough
from dsi.pipeline.agents.settings import TRUTH, DqnSettings
from dsi.pipeline.evaluation.metrics import (
    RunName,
    measure_learning,
    measure_lookahead,
    measure_success,
    read_metrics,
)
from dsi.pipeline.experiments.config import load_config
from dsi.pipeline.stages.episodes import collect_episodes
from dsi.pipeline.stages.policies import retrain_shaped, train_dqn
from dsi.pipeline.tasks.dqn_games import DqnGames, doorkey
from dsi.pipeline.tasks.dqn_games.dataset import windows
from dsi.pipeline.tasks.dqn_games.doorkey import DoorKey
from dsi.pipeline.tasks.dqn_games.seaquest import make_seaquest
from dsi.settings import Settings

QUICK = load_config({"preset": "quick", "results": "."}, ROOT / "workflow/presets")
TINY = DqnSettings(
    width=0.125, envs=2, buffer_size=200, learning_starts=20, evaluations=2, evaluation_games=1
)


def doorkey_training(settings, method):
    data = DataSummary(observation_shape=(20, 20, 3))
    return Training(doorkey.GAME, settings, detector_class(method)(Settings(), data, 0), seed=0)


def test_adaptive_dqn_learns_doorkey_and_random_scores_spread_n():
    training = doorkey_training(QUICK.doorkey.dqn, "random")
    scores = training.train(QUICK.doorkey.steps).scores
    assert np.mean(scores[0]) < 0.4
    assert max(map(np.mean, scores.values())) > 0.9
    shares = training.algorithm.chosen / training.algorithm.chosen.sum()
    assert shares.min() > 0.1


def test_an_interrupted_run_goes_on_with_its_buffer_weights_and_counts(tmp_path, monkeypatch):
    monkeypatch.setenv("DSI_CHECKPOINT_SECONDS", "0")
    first, second = (doorkey_training(TINY, "frame-difference") for _ in range(2))

    def stop_at(training, steps):
        step = training._step

        def stopping(*arguments):
            if training.run.steps >= steps:
                raise KeyboardInterrupt
            step(*arguments)

        training._step = stopping
        with pytest.raises(KeyboardInterrupt):
            training.train(400, tmp_path / "resume")
        del training._step

    stop_at(first, 260)
    stop_at(second, 0)
    assert (second.run.steps, second.run.scores) == (260, first.run.scores)
    assert second.algorithm._iter == first.algorithm._iter == 24
    states = [each.algorithm.state_dict() for each in (first, second)]
    torch.testing.assert_close(*(each.pop("_optimizers")[0]["state"] for each in states))
    torch.testing.assert_close(*states)
    np.testing.assert_array_equal(first.buffer[:].obs, second.buffer[:].obs)

    run = doorkey_training(TINY, "frame-difference").train(400, tmp_path / "resume")
    assert (list(run.scores), run.updates) == ([0, 200, 400], 38)


def test_exploration_scales_with_the_runs_length():
    for steps in (1000, 10_000_000):
        epsilons = [DqnSettings().epsilon(steps * share, steps) for share in (0, 0.05, 0.1, 1)]
        assert epsilons == pytest.approx([1, 0.525, 0.05, 0.05])


def test_the_area_is_the_mean_height_of_the_curve():
    measured = measure_learning({0: [0, 0], 10: [2, 6], 40: [8, 8]})
    assert measured["area"].value == (10 * 2 + 30 * 6) / 40
    assert measure_lookahead([1, 0, 0, 0, 3])["mean_n"].value == 4


def test_doorkeys_remembered_views_are_minigrids():
    env, rng = DoorKey(), np.random.default_rng(0)
    env.reset(seed=0)
    for action in rng.integers(5, size=1500):
        view, _, terminated, truncated, _ = env.step(action)
        np.testing.assert_array_equal(view, env.get_pov_render(4))
        if terminated or truncated:
            env.reset()


@pytest.mark.parametrize(("training", "lives", "reward"), [(True, 3, 1), (False, 0, 20)])
def test_only_training_clips_rewards_and_ends_at_a_lost_life(training, lives, reward):
    env, rng, rewards = make_seaquest(training), np.random.default_rng(1), set()
    env.reset(seed=1)
    for game in range(4 if training else 1):
        over = False
        while not over:
            _, earned, over, _, _ = env.step(rng.integers(18))
            rewards.add(earned)
        assert game or env.unwrapped.ale.lives() == lives
        env.reset()
    assert rewards == {0, reward}


@pytest.mark.parametrize(("action", "ending"), [(2, "truncated"), (5, "terminated")])
def test_waiting_at_the_surface_ends_a_game_but_a_scoreless_dive_does_not(action, ending):
    env = make_seaquest(training=False)
    env.reset(seed=0)
    for _ in range(3000):
        _, _, terminated, truncated, _ = env.step(action)  # up, or down
        if terminated or truncated:
            break
    assert {"terminated": terminated, "truncated": truncated}[ending]


def test_windows_cover_a_game_and_hold_the_rewards_between_their_frames():
    frames = list(np.arange(9, dtype=np.uint8).reshape(9, 1, 1, 1))
    play = Playthrough(DoorKey(), 7, 0, frames, [0] * 8, [1, 2, 4, 8, 16, 32, 64, 128])
    cut = [(each.observations.ravel().tolist(), each.outcome) for each in windows(play, 4)]
    assert cut == [([0, 1, 2, 3], 7), ([3, 4, 5, 6], 56), ([5, 6, 7, 8], 224)]
    assert [(len(each), each.outcome) for each in windows(play, 200)] == [(9, 255)]


def test_a_seaquest_shard_hides_the_score_and_does_not_depend_on_its_neighbours(tmp_path):
    policies = [tmp_path / "20.safetensors", tmp_path / "40.safetensors"]
    task = DqnGames(environment="seaquest", policies=policies)
    run = RunName(experiment="e", task="t", method="dqn", variant="source", seed=1000)
    train_dqn(run, task, TINY, 40, 3, tmp_path / "curve", tmp_path / "metrics", tmp_path)
    for start in (0, 1):
        collect_episodes(task, "test", 0, start, 2, tmp_path / f"{start}.h5")
    with EpisodeStore(tmp_path / "0.h5") as both, EpisodeStore(tmp_path / "1.h5") as one:
        for window in one:
            assert window.observations.shape == (200, 84, 84, 1)
            assert not window.observations[:, :10].any()
            assert window.observations[:, 10].any()
            twin = both[both.names.index(window.name)]
            np.testing.assert_array_equal(window.observations, twin.observations)


def test_the_expert_solves_doorkey_and_the_truth_marks_its_key_door_and_goal():
    game = doorkey.LARGER_GAME
    env = TrueScores(game.make(True), game.is_critical)
    for seed in range(20):
        env.reset(seed=seed)
        marked, ended, reward = [], False, 0
        while not ended:
            action = game.expert(env.unwrapped)
            _, reward, ended, _, info = env.step(action)
            marked += [action] * (info["true_score"] >= 1)
        assert reward > 0.94  # at most 24 steps
        assert marked == [3, 4, 2]  # pick up, toggle, forward


def test_the_true_scores_reach_the_buffer_and_choose_n():
    training = Training(doorkey.GAME, TINY, TRUTH, seed=0)
    training.train(200)
    scores = training.buffer.scores
    assert np.isfinite(scores).all()
    assert 0 < (scores >= 1).sum() < 12
    assert (training.algorithm.chosen > 0).all()


def test_a_shaped_retraining_reports_what_its_recordings_cost(tmp_path):
    task = DqnGames(environment="doorkey-6x6", window=400)
    collect_episodes(task, "train", 0, 0, 8, recordings := tmp_path / "games.h5")
    dsi.fit(recordings, settings={"discount": 0.9, "epochs": 1}).save(model := tmp_path / "model")
    run = RunName(experiment="x", task="x", method="shaping", variant="default", seed=0)
    retrain_shaped(
        run, task, TINY, 40, 3, model, recordings, tmp_path / "curve", tmp_path / "m.csv"
    )
    metrics = read_metrics(tmp_path / "m.csv")
    with EpisodeStore(recordings) as games:
        assert 1000 * metrics["recorded_steps"].value == pytest.approx(
            sum(len(e.actions) for e in games)
        )
    assert "mean_n" not in metrics


def test_a_minatar_game_follows_from_its_seed_whatever_came_before():
    env = DqnGames(environment="minatar-breakout").game().make(False)

    def play(seed, last_action):
        env.reset(seed=1)
        env.step(last_action)
        env.reset(seed=seed)
        return np.array([env.step(0)[0] for _ in range(4)])

    for seed in range(2**40, 2**40 + 40):
        np.testing.assert_array_equal(play(seed, 1), play(seed, 2))


def test_the_steps_to_solve_are_those_of_the_first_good_evaluation_or_the_whole_run():
    scores = {0: [0] * 10, 1000: [0.5] * 8 + [0] * 2, 2000: [0.1] * 9 + [0], 3000: [0] * 10}
    assert measure_success(scores)["steps_to_solve"].value == 2
    del scores[2000]
    assert measure_success(scores)["steps_to_solve"].value == 3
