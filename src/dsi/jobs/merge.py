"""Joins the shards of a dataset."""

from pathlib import Path
from typing import Any

from dsi.episodes.record import Outcome
from dsi.episodes.store import EpisodeStore, episodes_in
from dsi.episodes.writer import write_episodes
from dsi.errors import DsiError
from dsi.runtime.progress import progress
from dsi.tasks.seeds import Split


def main(shards: list[Path], split: Split, output: Path) -> None:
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
    write_episodes(output, episodes_in(progress(shards, "shards")), _joined(notes))


def _joined(notes: list[dict[str, Any]]) -> dict[str, Any]:
    """A value on which the shards differ becomes a list, with one entry for each."""
    columns = {key: [note.get(key) for note in notes] for each in notes for key in each}
    return {key: v[0] if v.count(v[0]) == len(v) else v for key, v in columns.items()}
