"""Where each Pong policy lies, and the A3C runs that make those that are no files yet."""

from dataclasses import dataclass
from pathlib import Path

from dsi.agents.a3c.settings import A3cSettings
from dsi.pipeline.config import Config
from dsi.pipeline.pong.config import Trained


@dataclass(frozen=True)
class Training:
    """One A3C run, with a snapshot at each of `steps`."""

    folder: Path
    seed: int
    settings: A3cSettings
    steps: tuple[int, ...]

    @property
    def snapshots(self) -> list[Path]:
        return [self.folder / f"{steps}.safetensors" for steps in self.steps]

    @property
    def curve(self) -> Path:
        return self.folder / "curve.csv"


class PongPolicies:
    """A policy is named by its role: main, pong-m-1, other-seed and so on."""

    def __init__(self, config: Config) -> None:
        self._config, chosen = config, config.pong.policies
        mixed = {f"pong-m-{n}": policy for n, policy in enumerate(chosen.pong_m, 1)}
        others = {key.replace("_", "-"): each for key, each in chosen if key != "pong_m" and each}
        self.by_role: dict[str, Trained | Path] = {"main": chosen.main, **mixed, **others}
        self.in_pong_m = ["main", *mixed]

    def file(self, role: str) -> Path:
        policy = self.by_role[role]
        if isinstance(policy, Path):
            return policy
        training = self._training(policy)
        return training.snapshots[training.steps.index(policy.steps)]

    def label(self, role: str) -> str:
        policy = self.by_role[role]
        if isinstance(policy, Path):
            return policy.name.removesuffix(".safetensors")
        return f"seed {policy.seed}, {policy.channels} channels, {policy.steps:,} steps"

    def trainings(self) -> list[Training]:
        return list(dict.fromkeys(map(self._training, self._trained())))

    def curves(self) -> dict[str, Path]:
        """A file's curve is the CSV of the same name, if there is one."""
        found: dict[Path, str] = {}
        for role, policy in self.by_role.items():
            if isinstance(policy, Trained):
                found.setdefault(self._training(policy).curve, self.label(role))
            elif policy.with_suffix(".csv").is_file():
                found.setdefault(policy.with_suffix(".csv"), self.label(role))
        return {label: path for path, label in found.items()}

    def _trained(self) -> list[Trained]:
        return [policy for policy in self.by_role.values() if isinstance(policy, Trained)]

    def _training(self, policy: Trained) -> Training:
        seed, channels = policy.seed, policy.channels
        steps = {e.steps for e in self._trained() if (e.seed, e.channels) == (seed, channels)}
        return Training(
            self._config.folder / "policies" / f"pong_seed{seed}_{channels}ch",
            seed,
            self._config.pong.a3c.model_copy(update={"channels": channels}),
            tuple(sorted(steps)),
        )
