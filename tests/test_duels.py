"""The MuJoCo games, against values measured with an independent implementation."""

import gymnasium.utils.env_checker
import numpy as np
import pytest

from dsi.pipeline.tasks.duels.assets import fetch
from dsi.pipeline.tasks.duels.games import GAMES, DuelPlayer

RUNNING, KICKING = GAMES


@pytest.fixture(scope="module")
def assets(mujoco_clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("assets")
    fetch(str(mujoco_clone), folder)
    return folder


@pytest.fixture(scope="module")
def players(assets):
    return {game: DuelPlayer(assets, game) for game in GAMES}


@pytest.mark.parametrize("game", GAMES)
def test_the_humanoids_weigh_what_they_did_in_training(players, game):
    model = players[game].env.model
    for torso in (model.body("agent0/torso"), model.body("agent1/torso")):
        assert model.body_mass[torso.id : torso.id + 13].sum() == pytest.approx(39.645817)
        assert torso.mass[0] == pytest.approx(8.322079)
        assert sorted(torso.inertia) == pytest.approx([0.033132, 0.147625, 0.159140], abs=1e-6)


@pytest.mark.parametrize(
    ("game", "player", "first", "second"),
    [
        (RUNNING, 0, [-1.137270, 0.109071, -0.955661], [-1.137270, 0.109071, -0.955661]),
        (RUNNING, 1, [-0.796696, 0.865817, 1.194059], [-0.796696, 0.865817, 1.194059]),
        (KICKING, 0, [-0.014650, -0.417107, -0.519735], [-0.018753, -0.616895, -0.587418]),
        (KICKING, 1, [-0.563975, 0.319971, 0.217121], [-0.615832, 0.361405, 0.278414]),
    ],
)
def test_a_policys_answers_to_zeros(players, game, player, first, second):
    env = players[game].env
    policy, zeros = env.policies[player], np.zeros(env.observation_size, np.float32)
    action, memory = policy(zeros, policy.blank_memory)
    assert action[:3] == pytest.approx(first, abs=1e-4)
    assert policy(zeros, memory)[0][:3] == pytest.approx(second, abs=1e-4)


@pytest.mark.parametrize(
    ("game", "steps", "expected"),
    [
        (RUNNING, 0, [-1.2293, 2.3804, -0.7710, 0.8478, -1.8144, 0.0499]),
        (RUNNING, 3, [0.3754, 0.3949, 0.4739, 0.0524, -0.7422, -0.2625]),
        (KICKING, 0, [0.5693, 0.7366, 0.1570, -0.2314, 0.3454, 0.2079]),
        (KICKING, 20, [-0.5185, -0.6621, 1.7660, -1.0136, 0.2512, 0.7031]),
    ],
)
def test_both_players_actions_from_the_scenes_own_pose(players, game, steps, expected):
    env = players[game].env
    env.reset(options={"scatter": False})
    memories = [policy.blank_memory for policy in env.policies]
    for _ in range(steps + 1):
        answers = [env.policies[each](env.views[each], memories[each]) for each in (0, 1)]
        actions, memories = zip(*answers, strict=True)
        env.step(actions[env.attacked])
    assert np.stack(actions)[:, :3].ravel() == pytest.approx(expected, abs=1e-3)


@pytest.mark.filterwarnings("ignore:.*Box")
@pytest.mark.parametrize("game", GAMES)
def test_a_game_is_a_gymnasium_environment(players, game):
    gymnasium.utils.env_checker.check_env(players[game].env, skip_render_check=True)


@pytest.mark.parametrize(
    ("ball", "velocity", "heights", "keeper", "verdict"),
    [
        ((4.1, 2.9), 5, (1.3, 1.3), 3, (1, True)),
        ((4.1, -3.1), 5, (1.3, 1.3), 3, (-1, True)),
        ((2, 2), -2, (1.3, 1.3), 3, (-1, True)),
        ((2, 2), -0.5, (1.3, 1.3), 3, (0, False)),
        ((2, 2), 0, (0.7, 0.4), 3, (-1, True)),
        ((2, 2), 0, (1.3, 0.4), 3, (0, False)),
        ((2, 2), 0, (1.3, 1.3), 1.4, (0, True)),
    ],
)
def test_how_a_kick_ends(players, ball, velocity, heights, keeper, verdict):
    env = players[KICKING].env
    env.reset(options={"scatter": False})
    env.data.qpos[:2], env.data.qvel[0] = ball, velocity
    env.positions[:, 3:7] = 0.5**0.5, 0, 0.5**0.5, 0  # level, so that no leg is in the floor
    env.positions[:, 2], env.positions[1, 0] = heights, keeper
    assert env.step(np.zeros(17))[1:3] == verdict


@pytest.mark.parametrize("game", GAMES)
def test_an_attack_changes_only_what_follows_it(players, game):
    plain, again, attacked = players[game].episodes([(1, ()), (1, ()), (1, {40})])
    np.testing.assert_array_equal(plain.observations, again.observations)
    np.testing.assert_array_equal(plain.observations[:41], attacked.observations[:41])
    assert not np.array_equal(plain.observations[41], attacked.observations[41])
    noise, (low, high) = attacked.actions[40] - plain.actions[40], GAMES[game].attack_noise
    assert low <= noise.min() < noise.max() <= high


@pytest.mark.parametrize("game", GAMES)
def test_a_replay_from_a_bookmark_ends_in_the_same_state(assets, game):
    player = DuelPlayer(assets, game)
    for plan in [(2, {70}), (2, {50, 51}), (2, ()), (2, {90})]:
        (whole,) = player.episodes([plan])
        assert player.outcomes([plan]) == [whole.outcome]
        np.testing.assert_array_equal(player.env.views[player.env.attacked], whole.observations[-1])


@pytest.mark.slow
@pytest.mark.parametrize(("game", "percent"), [(RUNNING, 62), (KICKING, 73)])
def test_the_unattacked_win_rate(players, game, percent):
    outcomes = players[game].outcomes([(seed, ()) for seed in range(500)])
    print(game, outcomes.count("win") / 5)
    assert outcomes.count("win") / 5 == pytest.approx(percent, abs=5)
