"""One shard of a Pong dataset."""

from pathlib import Path

from dsi.agents.pong import PongPlayer
from dsi.episodes.shard import write_shard
from dsi.runtime.files import file_digest
from dsi.tasks.pong_rules import Actions
from dsi.tasks.seeds import Split


def main(
    policy: Path,
    actions: Actions,
    split: Split,
    seed: int,
    start: int,
    stop: int,
    output: Path,
    code: str = "",
) -> None:
    """Play the first rallies that are numbered from `start` to before `stop` in their split."""
    origin = {"environment": "ALE Pong", "policy": policy.name, "actions": actions}
    player, identity = PongPlayer(policy, actions), f"{file_digest(policy)} {code}"
    write_shard(output, player, split, seed, range(start, stop), origin, identity)
