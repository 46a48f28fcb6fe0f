"""A3C on Pong."""

from pathlib import Path

from pydantic import PositiveInt

from dsi.agents.a3c.policy_file import POLICY_FORMAT
from dsi.agents.a3c.settings import A3cSettings
from dsi.agents.a3c.trainer import train
from dsi.episodes.curve import write_curve
from dsi.errors import DsiError
from dsi.tasks.pong import Pong


def main(
    settings: A3cSettings,
    seed: int,
    steps: list[int],
    policies: list[Path],
    curve: Path,
    resume: Path,
    code: str = "",
    threads: PositiveInt | None = None,
) -> None:
    """Write one policy for each step count, and the score of every training game."""
    if len(steps) != len(policies):
        raise DsiError("--policies needs one file for each of --steps")
    run = train(Pong, settings, steps, seed, resume, code, threads)
    for count, path in zip(steps, policies, strict=True):
        description = {
            "settings": settings.model_dump(),
            "seed": seed,
            "steps": count,
            "hardware": run.hardware,
        }
        POLICY_FORMAT.write(path, run.snapshots[count], description)
    write_curve(curve, run.games)
    resume.unlink(missing_ok=True)
