import gymnasium as gym
import numpy as np
import pytest
from programs import run

import dsi


class Countdown(gym.Env):
    """Ends when the actions add up to three. It reuses one buffer, as fast environments do."""

    observation_space = gym.spaces.Dict(left=gym.spaces.Box(-9, 9, (1,)))
    action_space = gym.spaces.Discrete(5)
    render_mode = "rgb_array"

    def reset(self, *, seed=None, options=None):
        self.left = np.float32([3])
        return {"left": self.left}, {}

    def step(self, action):
        self.left -= action
        return {"left": self.left}, 0.5, self.left[0] <= 0, False, {"is_success": self.left[0] == 0}

    def render(self):
        return np.full((8, 8, 3), 100 + self.left[0], np.uint8)


def play(env, *episodes):
    for actions in episodes:
        env.reset(seed=7)
        for action in actions:
            env.step(action)
    env.close()


def test_finished_episodes_are_stored_whole(tmp_path, caplog):
    play(dsi.RecordEpisodes(Countdown(), tmp_path / "e.h5"), [1, 2], [1], [4])
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        first = store[0]
        assert store.outcomes == ["success", "failure"]
    assert first.observations.tolist() == [[3], [2], [0]]
    assert (first.actions.tolist(), first.rewards.tolist(), first.seed) == ([1, 2], [0.5, 0.5], 7)
    assert "an unfinished episode of 1 steps is left out" in caplog.text


def test_rendered_frames_and_an_outcome_of_your_own(tmp_path):
    options = {"render": True, "outcome": lambda total, info: 10 * total}
    play(dsi.RecordEpisodes(Countdown(), tmp_path / "e.h5", **options), [1, 2])
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        assert (store[0].observations[:, 0, 0, 0].tolist(), store.outcomes) == (
            [103, 102, 100],
            [10],
        )


@pytest.mark.parametrize("ending", ["pass", "raise KeyboardInterrupt"])
def test_a_script_that_never_closes_loses_no_episode(tmp_path, ending):
    script = f"""
import dsi, gymnasium
env = dsi.RecordEpisodes(gymnasium.make("CartPole-v1"), "e.h5")
env.reset(seed=0)
while not env.step(0)[2]: pass
{ending}"""
    run("python", "-c", script, cwd=tmp_path)
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        assert store.outcomes == [store.lengths[0] - 1]
