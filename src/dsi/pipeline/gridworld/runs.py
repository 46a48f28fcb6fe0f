"""The detectors that the GridWorld experiments train."""

from typing import Any

from dsi.pipeline.config import Config
from dsi.pipeline.peers import learned_methods
from dsi.pipeline.runs import DEFAULT_VARIANT, Run

MASKING = ("dsi", "dsi-stable")
BLIND = {
    "all-frames": "All frames",
    "random": "Random scores",
    "frame-difference": "Frame difference",
    "frame-difference-around": "Frame difference, both sides",
    "position-prior": "Position prior",
}


class GridWorldRuns:
    def __init__(self, config: Config) -> None:
        self.folder, self.config = config.folder, config.gridworld
        self.learned = learned_methods(config.forecast, self.config)

    def default(self, method: str, task: str = "gridworld-s") -> Run:
        return Run(self.folder, task, method, settings=self.learned.get(method))

    def variants(self) -> dict[str, Run]:
        """The paper's method with the other network, fewer losses, or the other L1."""
        clips = {"network": "3dcnn", "epochs": self.config.epochs_3dcnn}
        changes: dict[str, dict[str, Any]] = {
            "3dcnn-importance": {**clips, "compactness_weight": 0.0, "reverse_weight": 0.0},
            "3dcnn-importance-compactness": {**clips, "reverse_weight": 0.0},
            "3dcnn-importance-reverse": {**clips, "compactness_weight": 0.0},
            "3dcnn": clips,
            DEFAULT_VARIANT: {},
            "episode-l1": {"l1": "episode"},
        }
        return {name: self._changed("dsi", name, change) for name, change in changes.items()}

    def sweep(self, method: str, weight: str) -> dict[float, Run]:
        """The value that the method has anyway reuses its default run."""
        usual = getattr(self.learned[method], weight)
        return {
            value: self.default(method)
            if value == usual
            else self._changed(method, f"{weight}-{value}", {weight: value})
            for value in getattr(self.config.sweep, weight)
        }

    def trained(self) -> list[Run]:
        runs = list(self.variants().values())
        for method in self.learned:
            runs += [self.default(method), self.default(method, "gridworld-m")]
        return runs + [run for method in MASKING for run in self.swept(method)]

    def swept(self, method: str) -> list[Run]:
        """The runs that only Table 4 needs."""
        runs = (run for name, _ in self.config.sweep for run in self.sweep(method, name).values())
        return [run for run in runs if run.variant != DEFAULT_VARIANT]

    def _changed(self, method: str, variant: str, changes: dict[str, Any]) -> Run:
        settings = self.learned[method].model_copy(update=changes)
        return Run(self.folder, "gridworld-s", method, variant, settings)
