"""The MuJoCo games' files, datasets and detectors."""

from dsi.pipeline.attacks import WINDOW, window_budget, window_run
from dsi.pipeline.config import Config
from dsi.pipeline.peers import learned_methods
from dsi.pipeline.runs import Run
from dsi.pipeline.sizes import shard_spans
from dsi.tasks.duels.assets import ASSETS, is_address

GAMES = {"you-shall-not-pass": "You-Shall-Not-Pass", "kick-and-defend": "Kick-And-Defend"}


class MujocoRuns:
    """A task is a game."""

    def __init__(self, config: Config) -> None:
        self.preset, self.folder, self.config = config.label, config.folder, config.mujoco
        self.seeds = self.config.seeds or config.seeds
        self.learned = learned_methods(config.forecast, self.config)
        self._budgets = sorted({*self.config.budgets, config.benchmark.mujoco_budget})
        self.assets = config.results / "mujoco_assets"
        self.asset_files = [self.assets / name for name in ASSETS]

    def needs_download(self) -> bool:
        return is_address(self.config.source) and not all(f.is_file() for f in self.asset_files)

    def shards(self, split: str) -> list[tuple[int, int]]:
        return shard_spans(getattr(self.config.episodes, split), self.config.shard_episodes)

    def trained(self) -> list[Run]:
        return [
            Run(self.folder, game, method, settings=settings)
            for game in GAMES
            for method, settings in self.learned.items()
        ]

    def attack(self, game: str, method: str, budget: int) -> Run:
        if method == WINDOW:
            return window_run(self.folder, game, budget)
        return Run(self.folder, game, method)

    def budgets(self, variant: str) -> list[int]:
        return window_budget(variant) or self._budgets
