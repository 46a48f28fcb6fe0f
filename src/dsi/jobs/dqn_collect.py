"""One shard of a dataset that DQN's checkpoints play."""

from pathlib import Path

from dsi.agents.dqn.dataset import mixed_games, windows
from dsi.agents.dqn.settings import GameName
from dsi.episodes.writer import write_episodes
from dsi.runtime.progress import progress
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
) -> None:
    """Play the games that are numbered from `start` to before `stop`, and store their windows."""
    seeds = [episode_seed(seed, split, number) for number in range(start, stop)]
    plays = progress(mixed_games(game, policies, seeds), "games", len(seeds))
    provenance = {
        "environment": game,
        "policies": " ".join(policy.name for policy in policies),
        "split": split,
        "seed": seed,
    }
    write_episodes(output, (each for play in plays for each in windows(play, window)), provenance)
