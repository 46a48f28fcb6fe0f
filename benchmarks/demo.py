"""Draws docs/demo.gif: a crash of the Lunar Lander, and what `dsi.explain` makes of it.

It shows the first crash whose top step lies at its cause, well before the end.
It needs the extra `field`.
"""

from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

import dsi
from dsi.pipeline.reporting.styles import style_of
from dsi.pipeline.tasks.field.disturbed import fatal_disturbance
from dsi.pipeline.tasks.field.lander import StickyLander, policy
from dsi.pipeline.tasks.gym.player import rollout

_EPISODES, _TOLERANCE, _BEFORE_THE_END = 200, 2, 30
_STRIDE, _MILLISECONDS, _PAUSE = 2, 60, 1800
_OUTPUT = Path(__file__).parents[1] / "docs/demo.gif"


def main() -> None:
    env = StickyLander()
    played = (rollout(env, policy, (seed, ()), np.array) for seed in range(_EPISODES))
    episodes = [
        dsi.Episode(np.stack(each.observations), each.info["is_success"], seed=seed)
        for seed, each in enumerate(played)
    ]
    found = dsi.explain(episodes)
    for episode, scores in zip(episodes, found.scores.values(), strict=True):
        env.reset(seed=episode.seed)  # which draws its disturbances
        top, causes = int(scores.score.argmax()), fatal_disturbance(env, policy, episode)
        if top < len(episode) - _BEFORE_THE_END and any(abs(top - c) <= _TOLERANCE for c in causes):
            env.unwrapped.render_mode = "rgb_array"
            frames = rollout(env, policy, (episode.seed, ()), lambda _: env.render()).observations
            return _animate(frames, scores.prediction, top, sorted(env.disturbances))
    raise SystemExit("no top step lay at its cause")


def _animate(frames: list[np.ndarray], forecast: np.ndarray, top: int, stuck: list[int]) -> None:
    figure = Figure(figsize=(8.4, 2.9), dpi=90, layout="constrained")
    canvas, (scene, plot) = FigureCanvasAgg(figure), figure.subplots(1, 2, width_ratios=(4, 4.4))
    picture, colour = scene.imshow(frames[0]), style_of("forecast").colour
    scene.set_axis_off()
    for step in stuck:
        shade = plot.axvspan(step + 0.5, step + 1.5, color="0.87", linewidth=0)
    (curve,) = plot.plot([], [], color="0.15")
    mark = plot.axvline(top, color=colour, linewidth=2)
    labels = "controls stuck (dsi is not told)", "critical step, found by dsi"
    figure.legend([shade, mark], labels, loc="outside upper right", ncols=2, frameon=False)
    plot.set(xlim=(0, len(frames)), ylim=(0, 1), xlabel="step", ylabel="probability of landing")
    plot.spines[["top", "right"]].set_visible(False)
    canvas.draw()
    figure.set_layout_engine("none")
    steps, images = [*range(top % _STRIDE, len(frames), _STRIDE)], []
    for step in steps:
        picture.set_data(frames[step])
        curve.set_data(range(step + 1), forecast[: step + 1])
        mark.set_visible(step >= top)
        canvas.draw()
        images.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
    durations = [_PAUSE if step in (top, steps[-1]) else _MILLISECONDS for step in steps]
    images[0].save(_OUTPUT, save_all=True, append_images=images[1:], duration=durations, loop=0)


if __name__ == "__main__":
    main()
