"""What counts as a Pong episode: the first rally after a reset."""

from typing import Literal

from dsi.pipeline.agents.replay import WIN

RALLY_FRAMES = 200

Actions = Literal["greedy", "sampled"]


def rally_outcome(last_reward: float) -> str:
    return WIN if last_reward > 0 else "loss" if last_reward < 0 else "timeout"
