"""Episodes that are already ours: in memory, or in an episode file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pyarrow
from numpy.typing import ArrayLike

from dsi.episodes.record import Array, Episode
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import UNNAMED
from dsi.errors import DsiError
from dsi.importing.keys import default_keys, is_signal
from dsi.importing.names import repeated
from dsi.importing.options import ImportOptions
from dsi.importing.readers.flat import is_observation
from dsi.importing.readers.grid import arrow_grid
from dsi.importing.readers.steps import LazyArray, steps_of, timed
from dsi.importing.readers.tables import Table
from dsi.importing.recording import IN_MEMORY, Part, Recording, Signals, Steps, by_key, reading

InMemory = Episode | ArrayLike | Mapping[str, ArrayLike]


def memory_recordings(
    episodes: Iterable[InMemory], options: ImportOptions | None = None
) -> list[Recording]:
    recordings = []
    for position, each in enumerate(episodes):
        with reading(f"episode {position}"):
            recordings.append(_in_memory(str(position), each, options or ImportOptions()))
    if twice := repeated(each.name for each in recordings):
        raise DsiError(f"the name {twice[0]!r} is a duplicate; each episode needs its own")
    return recordings


def _in_memory(name: str, given: InMemory, options: ImportOptions) -> Recording:
    if isinstance(given, Episode):
        recording = _ours(given, IN_MEMORY, lambda: given)
        return replace(
            recording, name=given.name or name, position=None if given.name else int(name)
        )
    if _headings(given):
        grid = arrow_grid(pyarrow.Table.from_pandas(given))
        table = Table(grid, options)
        if len(found := list(table.episodes(grid))) > 1:
            raise DsiError(f"holds {len(found)} episodes; give a data frame for each")
        grid = grid.rows(found[0][1])
        return replace(
            table.recording(IN_MEMORY, grid, lambda: grid), name=name, position=int(name)
        )
    named: dict[str, Any] = dict(given) if isinstance(given, Mapping) else {UNNAMED: given}
    names = {key: list(filter(is_signal, _headings(values))) for key, values in named.items()}
    named |= {key: named[key][each].astype(float) for key, each in names.items() if each}
    arrays = {key: LazyArray.of(np.atleast_1d(values)) for key, values in named.items()}
    parts = {
        key: Part(each.is_camera, is_observation(key, options)) for key, each in arrays.items()
    }
    length = max((array.shape[0] for array in arrays.values()), default=0)
    read = by_key(lambda key: steps_of(key, arrays[key], names=names[key]))
    return Recording(name, IN_MEMORY, length, parts, read, default_keys(parts), position=int(name))


def _headings(values: Any) -> list[str]:
    """Of a data frame, unless pandas has merely numbered its columns."""
    headings = list(getattr(values, "columns", ()))
    return headings if all(isinstance(each, str) for each in headings) else []


def stored_recordings(store: EpisodeStore) -> list[Recording]:
    """They can be read while `store` is open."""
    in_use = WeakValueDictionary[int, Episode]()

    def load(index: int) -> Episode:
        episode = in_use[index] = in_use.get(index) or store[index]
        return episode

    first = _ours(store[0], store.path, partial(load, 0))
    return [
        replace(
            first,
            name=name,
            length=int(store.lengths[index]),
            read=partial(_read, partial(load, index)),
            stored=partial(load, index),
            outcomes={} if outcome is None else {"outcome": outcome},
            tags=store.tags[index],
            videos={key: Path(path) for key, path in store.videos(index).items()},
            provenance=store.provenance,
            home=store.path.with_suffix(""),
        )
        for index, (name, outcome) in enumerate(zip(store.names, store.outcomes, strict=True))
    ]


def _ours(episode: Episode, path: Path, load: Callable[[], Episode]) -> Recording:
    keys = tuple(episode.streams) or (UNNAMED,)
    observed = {*keys, *episode.shown}
    parts = {
        key: Part(key in observed and values.ndim > 2, key in observed)
        for key, values in _arrays(episode).items()
    }
    return Recording(
        *(episode.name or "", path, len(episode), parts, partial(_read, load), keys),
        shown=tuple(episode.shown),
        outcomes={} if episode.outcome is None else {"outcome": episode.outcome},
        tags=episode.tags,
        videos={key: Path(path) for key, path in episode.videos.items()},
        stored=load,
    )


def _arrays(episode: Episode) -> dict[str, Array]:
    others = {"actions": episode.actions, "rewards": episode.rewards}
    arrays = {**(episode.streams or {UNNAMED: episode.observations}), **episode.shown}
    return arrays | {k: v for k, v in others.items() if v is not None and k not in arrays}


def _read(load: Callable[[], Episode], keys: Sequence[str]) -> Mapping[str, Steps]:
    episode, read = load(), dict[str, Steps]()
    arrays = _arrays(episode)
    for key in keys:
        values = arrays[key]
        times = None if episode.source_times is None else episode.source_times[: len(values)]
        if values.ndim == 4 and key not in ("actions", "rewards"):
            read[key] = timed(values, times)
        else:
            width = int(np.prod(values.shape[1:]))
            vectors = values.reshape(len(values), width)
            read[key] = Signals(vectors, episode.signal_names.get(key, ()), times)
    return read
