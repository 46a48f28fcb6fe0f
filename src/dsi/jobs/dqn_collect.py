"""One shard of a dataset that DQN's checkpoints play."""

from pathlib import Path

from dsi.agents.dqn.dataset import mixed_games, turn_of, windows
from dsi.agents.dqn.settings import GameName
from dsi.episodes.collection import collect
from dsi.runtime.files import file_digest
from dsi.tasks.seeds import Split, episode_seed


def main(
    game: GameName,
    policies: list[Path],
    window: int,
    split: Split,
    seed: int,
    start: int,
    stop: int,
    output: Path,
    code: str = "",
) -> None:
    """Play the games that are numbered from `start` to before `stop`, and store their windows."""
    seeds = [episode_seed(seed, split, number) for number in range(start, stop)]
    provenance = {
        "environment": game,
        "policies": " ".join(policy.name for policy in policies),
        "split": split,
        "seed": seed,
    }
    collect(
        output,
        sorted(seeds, key=lambda each: turn_of(each, policies)),
        lambda left: (windows(play, window) for play in mixed_games(game, policies, left)),
        provenance,
        repr([window, *map(file_digest, policies), code]),
    )
