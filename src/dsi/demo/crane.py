"""A crane stacks five swinging crates. If one sits far off centre, the finished tower topples.

`python crane.py hasty` records that agent in hasty.h5, and lists its mistakes beside it.
"""

import argparse
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

import dsi

CARRY, RELEASE, LIFT = range(3)  # the last takes the top crate off again
SIGNALS = "trolley", "load", "top crate", "crate below", "crates", "tilt"
CRATES, MOST_OVERHANG = 5, 0.3  # places are measured in crates' widths
EPISODES, TIME_LIMIT, SETTLING_STEPS = 120, 110, 6


class Crane(gym.Env[Any, Any]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    render_mode = "rgb_array"
    swing: float
    phase: float

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (len(SIGNALS),))
        self.action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.tower, self.steps, self.settling, self.tilt = [0.0], 0, 0, 0.0
        self.mistakes: list[int] = []
        self._take_a_crate(self.np_random.uniform(-6, -3))
        return self._observation(), {}

    def step(self, action: int) -> Any:
        self.steps += 1
        overhang = max(np.diff(self.tower), key=abs, default=0)
        if len(self.tower) > CRATES:
            self.settling += 1
            self.tilt = np.sign(overhang) * (abs(overhang) > MOST_OVERHANG) * self.settling**2 / 36
        elif action == RELEASE:
            self.mistakes += [self.steps] * int(abs(self.load - self.tower[-1]) > MOST_OVERHANG)
            self.tower.append(self.load)
            self._take_a_crate(self.np_random.uniform(-6, -3))
        elif action == LIFT and len(self.tower) > 1:
            self._take_a_crate(self.tower.pop())
        else:
            self.trolley += np.clip(self.tower[-1] - self.trolley, -1, 1)
            self.swing, self.phase = 0.96 * self.swing, self.phase + 0.9
        is_over = self.settling == SETTLING_STEPS
        stands = is_over and not self.tilt
        return self._observation(), float(stands), is_over, False, {"is_success": stands}

    @property
    def load(self) -> float:
        return float(self.trolley + self.swing * np.sin(self.phase))

    def _take_a_crate(self, place: float) -> None:
        self.trolley = place
        self.swing, self.phase = self.np_random.uniform([0.7, 0], [1.1, 2 * np.pi])

    def _observation(self) -> Any:
        top, below = self.tower[-1], self.tower[-2:][0]
        return np.array([self.trolley, self.load, top, below, len(self.tower) - 1, self.tilt], "f4")

    def render(self) -> Any:
        def pixel(x: float, y: float) -> tuple[float, float]:
            return 132 + 20 * x, 120 - 14 * y

        def crate(x: float, y: float, tilt: float, colour: str) -> None:
            corners = np.array([x - 0.5, x + 0.5, x + 0.5, x - 0.5]) + 1j * np.repeat([y, y + 1], 2)
            turned = corners * np.exp(-1j * tilt)
            draw.polygon([pixel(z.real, z.imag) for z in turned], colour, "#5a3a16")

        draw = ImageDraw.Draw(picture := Image.new("RGB", (192, 128), "#dcebf7"))
        draw.rectangle([pixel(-7, 0), (192, 128)], "#7d8b6a")
        draw.line([pixel(-7, 8.2), pixel(3, 8.2)], "#444b52", 3)
        for level, place in enumerate(self.tower):
            crate(place, level, self.tilt * (level > 0), "#d89a45" if level else "#9aa1a8")
        if (level := len(self.tower)) <= CRATES:
            draw.line([pixel(self.trolley, 8.2), pixel(self.load, level + 1.3)], "#444b52")
            crate(self.load, level + 0.3, 0, "#d89a45")
        return np.array(picture)


def make() -> gym.Env[Any, Any]:
    return gym.wrappers.TimeLimit(Crane(), TIME_LIMIT)


@dataclass
class Agent:
    precision: float
    """It lets go once the load is this near to the top crate."""
    haste: float
    """Or else with this probability, at each step above the tower."""
    rng: np.random.Generator = field(default_factory=np.random.default_rng)

    def __call__(self, observation: Any) -> int:
        trolley, load, top = observation[:3]
        lets_go = self.rng.random() < self.haste or abs(load - top) < self.precision
        return RELEASE if lets_go and abs(trolley - top) < 0.01 else CARRY


hasty, patient = Agent(0.15, 0.03), Agent(0.07, 0.004)


def careful(observation: Any) -> int:
    """It is slow, but sets a crooked top crate right."""
    top, below = observation[2:4]
    return LIFT if abs(top - below) > MOST_OVERHANG else Agent(0.05, 0)(observation)


def record(name: str, agent: Agent) -> None:
    rows = ["episode,step"]
    with dsi.RecordEpisodes(make(), f"{name}.h5", signal_names=SIGNALS, show=True) as env:
        for seed in range(EPISODES):
            agent.rng = np.random.default_rng([seed, 1])
            observation, done = env.reset(seed=seed)[0], False
            while not done:
                observation, _, terminated, truncated, _ = env.step(agent(observation))
                done = terminated or truncated
            rows += [f"{seed},{step}" for step in env.get_wrapper_attr("mistakes")]
    Path(f"{name}-mistakes.csv").write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    agents = {"hasty": hasty, "patient": patient}
    (parser := argparse.ArgumentParser(description=__doc__)).add_argument("agent", choices=agents)
    record(name := parser.parse_args().agent, agents[name])
