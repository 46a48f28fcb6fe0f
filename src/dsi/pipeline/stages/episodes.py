"""Making episode files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dsi.episodes.record import Episode, Outcome
from dsi.episodes.store import EpisodeStore, episodes_in
from dsi.episodes.writer import write_episodes
from dsi.errors import DsiError
from dsi.pipeline.seeds import Split, episode_seed
from dsi.pipeline.stages.collection import collect
from dsi.pipeline.tasks.base import AnyTask
from dsi.runtime.files import file_digest
from dsi.runtime.progress import progress


def collect_episodes(
    task: AnyTask, split: Split, seed: int, start: int, stop: int, output: Path, code: str = ""
) -> None:
    """Play the games that are numbered from `start` to before `stop` in their split."""
    first = episode_seed(seed, split, 0)

    def play(seeds: Sequence[int]) -> Iterator[list[Episode]]:
        for game, played in zip(seeds, task.play(seeds), strict=True):
            yield [
                each if each.name else replace(each, name=f"{split}-{game - first}")
                for each in played
            ]

    seeds = task.in_playing_order(range(first + start, first + stop))
    identity = repr([task, *map(file_digest, task.files()), code])
    collect(output, seeds, play, {**task.origin(), "split": split, "seed": seed}, identity)


def merge_shards(shards: list[Path], split: Split, output: Path) -> None:
    """Write the shards' episodes to one file. Training episodes must differ in their outcomes."""
    outcomes: set[Outcome | None] = set()
    notes: list[dict[str, Any]] = []
    for shard in shards:
        with EpisodeStore(shard) as store:
            outcomes.update(store.outcomes)
            notes.append(store.provenance)
    if split == "train" and len(outcomes) == 1:
        raise DsiError(
            f"{output}: the episodes have only one outcome ({outcomes.pop()!r}), so nothing can be"
            " learned from them; collect more, sample the actions, or use another policy"
        )
    # A value on which the shards differ becomes a list, with one entry for each.
    columns = {key: [note.get(key) for note in notes] for each in notes for key in each}
    joined = {key: v[0] if v.count(v[0]) == len(v) else v for key, v in columns.items()}
    write_episodes(output, episodes_in(progress(shards, "shards")), joined)
