"""Reads recordings and their outcomes into one episode file."""

import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from dsi.episodes.record import Episode, as_text
from dsi.episodes.writer import episode_writer
from dsi.errors import DsiError
from dsi.importing.discovery import find_recordings
from dsi.importing.keys import is_reward, with_chosen_keys
from dsi.importing.names import listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.joining import Outcomes, labels_of
from dsi.importing.outcomes.label import Label
from dsi.importing.readers.memory import InMemory, memory_recordings
from dsi.importing.recording import Recording
from dsi.importing.run import MOST_PROBLEMS_SOUGHT, ImportRun
from dsi.runtime.files import prepare_output
from dsi.runtime.warnings import collected_warnings

log = logging.getLogger(__name__)

Location = str | PathLike[str]
Source = Location | Iterable[Location] | Iterable[InMemory]

_FRAMES_TRIED = 8


def import_episodes(
    source: Source,
    output: Location,
    outcomes: Outcomes | None = None,
    *,
    options: Mapping[str, Any] | None = None,
) -> None:
    """Store the episodes of files, folders or arrays. A failure leaves `output` untouched.

    Args:
        source: A path, or a list of paths, arrays, dicts of arrays or `Episode`s.
        output: The episode file to write.
        outcomes: A file, a mapping or pandas Series by name, or one for each episode.
        options: Those of `dsi import`, with underscores.

    Raises:
        DsiError: If a recording cannot be read, or its outcome is ambiguous.

    Example:
        >>> videos = [np.zeros((10, 120, 120, 3), np.uint8)] * 2
        >>> dsi.import_episodes(videos, "runs.h5", [True, False], options={"size": 32})
        >>> with dsi.EpisodeStore("runs.h5") as store:
        ...     store.observation_shape
        (32, 32, 3)
    """
    chosen = ImportOptions.parse(options or {}, "options")
    write_import(source, Path(output), outcomes, chosen, compress=True)


def write_import(
    source: Source,
    output: Path,
    outcomes: Outcomes | None,
    options: ImportOptions,
    compress: bool,
    check: Callable[[Mapping[str, Label]], None] = lambda labels: None,
) -> None:
    """`check` may refuse the outcomes before any time is spent on the observations."""
    given: list[Any] = [source] if isinstance(source, str | PathLike) else list(source)
    if not given:
        raise DsiError("no episodes were given")
    paths = list(map(Path, given)) if all(isinstance(x, str | PathLike) for x in given) else []
    lists = [Path(outcomes)] if isinstance(outcomes, str | PathLike) else []
    with ExitStack() as open_files, collected_warnings() as warnings:
        found = find_recordings(paths, lists, options, open_files) if paths else None
        recordings = [_chosen(each, options) for each in found or memory_recordings(given)]
        inputs = {part.path for each in recordings for part in (each, *each.members)}
        prepare_output(output, *inputs, *lists)
        problems = [each.problem for each in recordings if each.problem]
        if len(problems) == len(recordings):
            raise DsiError("\n  ".join(list(dict.fromkeys(problems))[:MOST_PROBLEMS_SOUGHT]))
        _warn(recordings, options)
        labels = labels_of(recordings, outcomes, options, paths)
        if not problems:
            check(labels)
        run = ImportRun(recordings, labels, options)
        provenance: dict[str, Any] = {}
        episodes = open_files.enter_context(closing(run.episodes()))
        first = next(episodes)
        with episode_writer(output, provenance, compress and _compresses_well(first)) as add:
            for episode in chain([first], episodes):
                add(episode)
            provenance |= {"warnings": list(map(as_text, warnings)), **run.provenance()}


def _compresses_well(episode: Episode) -> bool:
    """Camera footage hardly shrinks, and compressing it takes a quarter as long as decoding it."""
    sample = episode.observations[:: len(episode) // _FRAMES_TRIED + 1].tobytes()
    return not episode.videos or 2 * len(zlib.compress(sample, 1)) < len(sample)


def _chosen(recording: Recording, options: ImportOptions) -> Recording:
    try:
        return recording if recording.problem else with_chosen_keys(recording, options)
    except DsiError as error:
        # Named by its file, so that the episodes of one dataset give one message.
        subject = recording.path if recording.home and recording.parts else recording
        return replace(recording, problem=f"{subject}: {error}")


def _warn(recordings: Sequence[Recording], options: ImportOptions) -> None:
    concerned = defaultdict(list)
    for recording in recordings:
        if recording.warning:
            concerned[recording.warning].append(recording.name)
    for warning, names in concerned.items():
        log.warning("warning: %s: %s", listed(names, 5), warning)
    if any(map(is_reward, options.keys)):
        log.warning("warning: rewards are never an input, so they are kept for the page only")
