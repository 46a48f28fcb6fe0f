"""A game's chain: a DQN run, its dataset, the detectors, and the retrainings that they steer."""

from pathlib import Path

from dsi.agents.dqn.settings import GameName
from dsi.pipeline.config import Config
from dsi.pipeline.retraining.config import Lookahead, RetrainingConfig
from dsi.pipeline.runs import Run
from dsi.pipeline.sizes import shard_spans

CONSTANT = "n-step"
"""The method of a retraining without a detector. Its variant is n."""


class RetrainingRuns:
    def __init__(self, config: Config, game: GameName, section: RetrainingConfig) -> None:
        self.preset, self.folder, self.game, self.config = (
            config.label,
            config.folder,
            game,
            section,
        )
        self.task = f"{game}-s"
        self.seeds = section.seeds or config.seeds
        self.detector_seeds = min(section.detector_seeds or self.seeds, self.seeds)
        source = self.folder / "policies" / game
        steps = section.dqn.evaluation_steps(section.source_steps)
        self.policies = [source / f"{count}.safetensors" for count in steps]
        self.source_curve, self.source_metrics = source / "curve.csv", source / "learning.csv"
        orthogonal = section.dsi.model_copy(update={"orthogonal_weight": section.orthogonal_weight})
        self.learned: dict[Lookahead, Run] = {
            "dsi": Run(self.folder, self.task, "dsi", settings=orthogonal),
            "dsi-no-orthogonal": Run(self.folder, self.task, "dsi", "no-orthogonal", section.dsi),
            "dsi-stable": Run(self.folder, self.task, "dsi-stable", settings=section.dsi_stable),
            "forecast": Run(self.folder, self.task, "forecast", settings=config.forecast),
        }

    def shards(self, split: str) -> list[tuple[int, int]]:
        return shard_spans(getattr(self.config.games, split), self.config.shard_games)

    def retrainings(self) -> dict[Lookahead, Run]:
        return {name: self._run(name) for name in self.config.lookaheads}

    def detectors(self) -> dict[Lookahead, Run]:
        """The learned ones that steer a retraining or, if none does, the paper's."""
        used = {name: run for name, run in self.learned.items() if name in self.config.lookaheads}
        return used or {"dsi": self.learned["dsi"]}

    def curves(self, run: Run) -> list[Path]:
        return [run.metrics("curve", seed) for seed in range(self.seeds)]

    def _run(self, name: Lookahead) -> Run:
        if name.endswith("-step"):
            return Run(self.folder, self.task, CONSTANT, name.removesuffix("-step"))
        return self.learned.get(name) or Run(self.folder, self.task, name)


def retraining_runs(config: Config) -> list[RetrainingRuns]:
    """Of the games that the configuration does not leave out."""
    sections: dict[GameName, RetrainingConfig | None] = {
        "seaquest": config.seaquest,
        "doorkey": config.doorkey,
    }
    return [RetrainingRuns(config, game, each) for game, each in sections.items() if each]
