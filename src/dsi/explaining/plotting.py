"""One episode of an explanation as a Matplotlib figure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dsi.episodes.outcomes import class_name
from dsi.episodes.scores import StepScores
from dsi.errors import DsiError
from dsi.explaining.attribution import Attribution
from dsi.explaining.encoding import as_rgb

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CAUSES = 3
_ORANGE = "#c85a05"


def plot_episode(
    title: str,
    scores: StepScores,
    best: int | None,
    moments: Sequence[int],
    step: int,
    causes: Sequence[Attribution],
) -> "Figure":
    """The `causes` are those at `step`, and `best` is the success among the classes."""
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError:
        raise DsiError("plotting needs Matplotlib: pip install matplotlib") from None
    causes = causes[:_MOST_CAUSES]
    signals, cameras = ([c for c in causes if bool(c.region) == each] for each in (False, True))
    count = 1 + (scores.prediction is not None) + len(signals)
    # Names are the user's text, in which a dollar starts no formula.
    with pyplot.rc_context({"text.parse_math": False}):
        figure = pyplot.figure(figsize=(9, 1 + 1.2 * count), layout="constrained")
        grid = figure.add_gridspec(count, 1 + len(cameras), width_ratios=[3] + [1] * len(cameras))
        lanes = [figure.add_subplot(grid[row, 0]) for row in range(count)]
        _draw_scores(lanes, scores, best)
        for lane, cause in zip(lanes[count - len(signals) :], signals, strict=True):
            lane.plot(cause.values, color="0.3")
            lane.set_title(
                f"{cause.name}: {cause.share:.0%} of the turn", loc="left", size="medium"
            )
        for lane in lanes:
            lane.set_xlim(-0.5, len(scores.score) - 0.5)
            lane.tick_params(labelbottom=lane is lanes[-1])
            for moment in moments:
                lane.axvline(moment, color=_ORANGE, linestyle="--", linewidth=1)
        lanes[-1].set_xlabel("step")
        for column, cause in enumerate(cameras, 1):
            _draw_region(figure.add_subplot(grid[:, column]), cause, step)
        figure.suptitle(title)
    pyplot.close(figure)  # or a notebook would show it twice
    return figure


def _draw_scores(lanes: list["Axes"], scores: StepScores, best: int | None) -> None:
    lanes[0].plot(scores.score, color=_ORANGE)
    lanes[0].set_title("score", loc="left", size="medium")
    if scores.prediction is None:
        return
    classes = list(scores.chances)
    if len(classes) == 2:
        classes = [classes[-1 if best is None else best]]
    curves = [lanes[1].plot(scores.chances[each])[0] for each in classes]
    if not classes:
        lanes[1].plot(scores.prediction)
    else:
        lanes[1].set_ylim(0, 1)
        lanes[1].legend(curves, list(map(class_name, classes)), loc="upper left", fontsize="small")
    lanes[1].set_title("probability" if classes else "expected return", loc="left", size="medium")


def _draw_region(axes: "Axes", cause: Attribution, step: int) -> None:
    from matplotlib.patches import Rectangle

    assert cause.region is not None
    left, top, width, height = cause.region
    axes.imshow(as_rgb(cause.values), extent=(0, 1, 1, 0))
    axes.set_aspect(cause.values.shape[0] / cause.values.shape[1])
    axes.add_patch(Rectangle((left, top), width, height, fill=False, color=_ORANGE, linewidth=2))
    axes.set_title(f"{cause.name}, step {step}", size="medium")
    axes.set_axis_off()
