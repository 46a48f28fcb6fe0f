"""Fingerprints, by which a browser knows an episode again on a later page."""

import hashlib
import re
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.explaining.footage import Footage, Imported, digest_of
from dsi.importing.recording import IN_MEMORY, Recording, Signals, reading

_TABLES = (".csv", ".tsv", ".parquet", ".npy", ".npz")
_DOWNLOADS = ("outcomes", "truth")  # which may be saved among the recordings


def prints_of(source: Imported, footage: Footage | None, episodes: EpisodeStore) -> list[list[str]]:
    """For each episode. It is the same episode wherever it has one of these again.

    Its steps stay the same when others join it in its file, and its recordings when it is read
    with other options. A new recording under the same name shares neither.
    """
    tables = [
        file
        for file in source.files()
        if file.suffix.lower() in _TABLES and not file.name.startswith(_DOWNLOADS)
    ]
    named = _named_after(set(episodes.names), tables)
    digest = footage.digest_of if footage else cache(digest_of)
    every = cache(lambda: [digest(tuple(tables))] if tables else [])

    def contents(index: int, name: str) -> list[bytes]:
        recording = footage.recordings.get(name) if footage else None
        steps = episodes.observations(index).tobytes()
        if recording and recording.stored:
            return [steps, recording.stored().observations.tobytes()]
        if recording and recording.path == IN_MEMORY:
            return [steps, *_unthinned(recording)]
        files = [*named[name], *([recording.path] if recording else [])]
        digests = [digest((file,)) for file in files] or every()
        cameras = footage.digests(name).values() if footage else ()
        return [steps, *map(str.encode, (*digests, *cameras))]

    return [
        sorted({_digest(name, content) for content in contents(index, name)})
        for index, name in enumerate(episodes.names)
    ]


def _unthinned(recording: Recording) -> list[bytes]:
    """Of all its observations, whichever the import has read. None if some cannot be read."""
    keys = [key for key, part in recording.parts.items() if part.is_observation]
    with suppress(DsiError), reading(recording):
        arrays = [
            [each.values] if isinstance(each, Signals) else [picture for picture, _ in each]
            for each in recording.read(keys or recording.keys).values()
        ]
        return [b"".join(np.asarray(each).tobytes() for each in arrays)]
    return []


def _named_after(names: set[str], tables: list[Path]) -> dict[str, list[Path]]:
    """By episode, such as `run7.csv`, `state/run7.csv`, `run7/state.csv` or `run7_state.csv`."""
    named = defaultdict(list)
    for file in tables:
        stems = [re.sub(word, "", file.stem) for word in ("$", r"[-_. ]\D+$", r"^\D+?[-_. ]")]
        places = [*((*file.parent.parts, stem) for stem in stems), file.parent.parts]
        endings = ("/".join(parts[at:]) for parts in places for at in range(len(parts)))
        if name := next((each for each in endings if each in names), None):
            named[name].append(file)
    return named


def _digest(name: str, content: bytes) -> str:
    return hashlib.sha256(ascii(name).encode() + content).hexdigest()[:16]
