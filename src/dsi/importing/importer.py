"""Reads recordings and their outcomes into one episode file, all in the form of the first."""

import logging
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from dsi.episodes.record import Episode, as_text
from dsi.episodes.streams import UNNAMED, main_streams
from dsi.episodes.writer import episode_writer
from dsi.errors import DsiError
from dsi.importing.conversion import Converted, Converter
from dsi.importing.discovery import find_recordings
from dsi.importing.keys import is_reward, with_chosen_keys
from dsi.importing.names import listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.joining import Outcomes, labels_of
from dsi.importing.outcomes.label import Label
from dsi.importing.readers.memory import InMemory, memory_recordings
from dsi.importing.recording import Recording, reading
from dsi.runtime.cores import usable_cores
from dsi.runtime.files import prepare_output
from dsi.runtime.progress import progress
from dsi.runtime.warnings import collected_warnings

log = logging.getLogger(__name__)

Location = str | PathLike[str]
Source = Location | Iterable[Location] | Iterable[InMemory]

_FRAMES_TRIED = 8
MOST_PROBLEMS_SOUGHT = 20
_MOST_THREADS = 8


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


class ImportRun:
    def __init__(
        self, recordings: Sequence[Recording], labels: Mapping[str, Label], options: ImportOptions
    ) -> None:
        self.model = next(each for each in recordings if not each.problem)
        """The recording whose keys all have."""
        self.recordings = [_with_keys_of(self.model, each) for each in recordings]
        self.labels, self.options = labels, options
        self.converter = Converter(self.recordings, options)
        self.encode: Callable[[Episode], Episode] = lambda episode: episode
        if options.encoder:
            from dsi.importing.pretrained import PretrainedEncoder  # needs an extra

            self.encode = PretrainedEncoder(options.encoder).encoded
        self.first: tuple[str, Converted] | None = None
        self.problems: list[str] = []

    def episodes(self) -> Generator[Episode, None, None]:
        """Close it if it is not used up, which stops its threads."""
        threads = min(usable_cores(), _MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            try:
                yield from self._usable(self._results(pool, threads))
            finally:
                self.converter.is_cancelled = True

    def _results(self, pool: ThreadPoolExecutor, ahead: int) -> Iterator[Callable[[], Converted]]:
        """Videos are decoded a few episodes ahead, since FFmpeg frees the other threads to run."""
        waiting = deque[Callable[[], Converted]]()
        for recording in self.recordings:
            convert = partial(self._converted, recording)
            is_video = not recording.stored and set(recording.keys) & set(recording.videos)
            waiting.append(pool.submit(convert).result if is_video else convert)
            if len(waiting) > ahead:
                yield waiting.popleft()
        yield from waiting

    def _converted(self, recording: Recording) -> Converted:
        if recording.problem:
            raise DsiError(recording.problem)
        with reading(recording):
            return self.converter.converted(recording)

    def _usable(self, results: Iterator[Callable[[], Converted]]) -> Iterator[Episode]:
        unread = len(self.recordings)
        for recording, result in zip(progress(self.recordings, "reading"), results, strict=True):
            unread -= 1
            try:
                converted = result()
                with reading(recording):
                    episode = self.encode(self._like_the_first(recording.name, converted))
            except DsiError as error:
                self.problems.append(str(error))
                if len(self.problems) == MOST_PROBLEMS_SOUGHT and not self.options.skip_broken:
                    break
            else:
                if self.options.skip_broken or not self.problems:
                    label = self.labels[recording.name]
                    yield replace(episode, name=recording.name, **label._asdict())
        self._report_problems(unread)

    def provenance(self) -> dict[str, Any]:
        """With the options under `import`, other recordings get the same streams and scales."""
        chosen = self.options.model_dump(exclude_defaults=True, mode="json")
        keys = () if list(self.model.parts) == [UNNAMED] else self.model.keys
        chosen |= {"keys": keys, "stride": self.converter.stride}
        if self.model.shown:
            chosen["show"] = self.model.shown
        if self.converter.levels:
            chosen["ranges"] = self.converter.levels
        assert self.first is not None
        episode = self.first[1].episode
        names = [
            episode.signal_names.get(key) for key in main_streams(episode.streams) or [UNNAMED]
        ]
        signals = [name for each in names for name in each or ()] if all(names) else []
        return {"import": chosen, "signals": signals}

    def _like_the_first(self, name: str, converted: Converted) -> Episode:
        if self.first is None:
            self.first = name, converted
            self._announce(converted)
        (episode, shapes), (first_name, (first, first_shapes)) = converted, self.first
        stored, first_stored = _stored_shapes(episode), _stored_shapes(first)
        for key, shape in shapes.items():
            wanted = first_shapes.get(key, ())
            # A size that the user chose may bring different cameras to one shape.
            if (shape != wanted and not self.options.size) or stored[key] != first_stored.get(key):
                hint = "; --size HEIGHTxWIDTH would fit both" * (shape[2:] == wanted[2:] != ())
                steps = "steps" if len(shapes) == 1 else f"steps of {key}"
                raise DsiError(
                    f"its {steps} have the shape {shape}, but {first_name} has {wanted}{hint}"
                )
        if (episode.source_times is None) != (first.source_times is None):
            raise DsiError(f"only one of it and {first_name} has times; import each kind by itself")
        return replace(episode, signal_names=first.signal_names)

    def _announce(self, converted: Converted) -> None:
        stored, lines = _stored_shapes(converted.episode), []
        for key, source in converted.source_shapes.items():
            what = f"vectors of {source[0]}"
            if len(source) == 3:
                what = "frames of {}x{}, stored as {}x{} (--size)".format(*source[:2], *stored[key])
            lines.append(what if key == UNNAMED else f"{key}, {what}")
            lines[-1] += ", for the page only" * (key in converted.episode.shown)
        keys = f"; from {listed(self.model.keys)} (--keys)" * (len(self.model.parts) > 1)
        if len(lines) > 4 and all(len(shape) == 1 for shape in stored.values()):
            lines = [f"vectors of {converted.episode.observations.shape[1]}"]
        stride = self.converter.stride
        log.info("observations: %s%s; stride %d (--stride)", "; ".join(lines), keys, stride)

    def _report_problems(self, unread: int) -> None:
        total, problems = len(self.recordings), list(dict.fromkeys(self.problems))
        if self.problems and (not self.options.skip_broken or len(self.problems) == total):
            if total == 1:
                raise DsiError(problems[0])
            count = f"{'at least ' * bool(unread)}{len(self.problems)} of {total} episodes"
            advice = ["--skip-broken leaves them out"] * (self.first is not None)
            lines = [f"{count} cannot be used:", *problems[:MOST_PROBLEMS_SOUGHT], *advice]
            raise DsiError("\n  ".join(lines))
        for problem in problems:
            log.warning("warning: left out: %s", problem)


def _stored_shapes(episode: Episode) -> dict[str, tuple[int, ...]]:
    streams = {**(episode.streams or {UNNAMED: episode.observations}), **episode.shown}
    return {key: values.shape[1:] for key, values in streams.items()}


def _with_keys_of(model: Recording, recording: Recording) -> Recording:
    """Keys may come in any order. A lone array may have any name, but a column may not."""
    if recording.problem or (recording.keys, recording.shown) == (model.keys, model.shown):
        return recording
    if set(recording.shown) == set(model.shown):
        if set(recording.keys) == set(model.keys):
            return replace(recording, keys=model.keys, shown=model.shown)
        if len(recording.keys) == len(model.keys) == 1:
            old, new = recording.keys[0], model.keys[0]
            if not recording.parts[old].stream and not model.parts[new].stream:
                return replace(recording.renamed({new: old}), keys=model.keys)
    mine, theirs = (listed([*each.keys, *each.shown], 50) for each in (recording, model))
    problem = f"{recording}: has {mine}, but {model.name} has {theirs}; choose with --keys"
    return replace(recording, problem=problem)
