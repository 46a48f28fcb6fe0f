"""The planted problems."""

from pathlib import Path

from dsi.episodes.writer import write_episodes
from dsi.tasks.planted import Form, Problem, planted_episode
from dsi.tasks.seeds import Split, episode_seed


def main(problem: Problem, form: Form, split: Split, seed: int, count: int, output: Path) -> None:
    """Make one split of a planted problem."""
    episodes = (
        planted_episode(problem, form, episode_seed(seed, split, index), f"{split}-{index}")
        for index in range(count)
    )
    provenance = {"task": f"planted-{problem}-{form}", "split": split, "seed": seed}
    write_episodes(output, episodes, provenance)
