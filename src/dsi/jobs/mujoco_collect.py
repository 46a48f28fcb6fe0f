"""One shard of a MuJoCo game's dataset."""

from pathlib import Path

from dsi.agents.duels import DuelPlayer
from dsi.episodes.shard import write_shard
from dsi.tasks.seeds import Split


def main(
    assets: Path,
    game: str,
    split: Split,
    seed: int,
    start: int,
    stop: int,
    output: Path,
    code: str = "",
) -> None:
    """Play the episodes that are numbered from `start` to before `stop` in their split."""
    player = DuelPlayer(assets, game)
    write_shard(output, player, split, seed, range(start, stop), {"environment": game}, code)
