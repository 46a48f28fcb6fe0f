"""Learning curves."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from dsi.pipeline.reporting.specs import CurveSpec

# These curves are policies, so they keep clear of the methods' colours.
_COLOURS = ("#332288", "#88ccee", "#117733", "#ddcc77", "#882255", "#aa4499", "#44aa99")


def draw_curves(spec: CurveSpec) -> Figure:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(
        color=_COLOURS * 2, linestyle=["-"] * len(_COLOURS) + ["--"] * len(_COLOURS)
    )
    for label, path in spec.curves.items():
        games = pd.read_csv(path, dtype=float)
        mean = games["score"].rolling(spec.smoothing, min_periods=1).mean()
        axes.plot(
            games["step"], mean, label=label, marker="o", markersize=3, markevery=slice(-1, None)
        )
    axes.set(xlabel="training steps", ylabel=f"score, mean of the last {spec.smoothing} games")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return figure
