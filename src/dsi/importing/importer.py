"""Reads recordings and their outcomes into one episode file, all in the form of the first."""

import json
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

import numpy as np

from dsi.episodes.pictures import Levels, blank, scales_in
from dsi.episodes.record import Episode, as_text
from dsi.episodes.streams import UNNAMED, observations_of
from dsi.episodes.writer import episode_writer
from dsi.errors import DsiError
from dsi.importing.alignment import rate_of, times_faster
from dsi.importing.conversion import Converted, Converter
from dsi.importing.discovery import find_recordings
from dsi.importing.keys import is_generic, is_reward, with_chosen_keys
from dsi.importing.names import folded, listed, repeated
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.joining import Outcomes, labels_of
from dsi.importing.outcomes.label import Label
from dsi.importing.outcomes.sheet import copy_beside
from dsi.importing.readers.memory import InMemory, memory_recordings
from dsi.importing.recording import Recording, reading, shared
from dsi.runtime.cores import usable_cores
from dsi.runtime.files import prepare_output, write_text
from dsi.runtime.progress import progress
from dsi.runtime.warnings import collected_warnings

log = logging.getLogger(__name__)

Location = str | PathLike[str]
Source = Location | Iterable[Location] | Iterable[InMemory]

_FRAMES_TRIED = 8
MOST_PROBLEMS_SOUGHT = 20
_MOST_THREADS = 8
_LEAST_STRIDE = 0.83  # which still counts as 1
_LASTING = ("size", "blank", "blank_size", "ranges", "thinning", "encoder")
"""What an earlier import did to the steps of an episode file, and a model must do to new ones."""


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
    """`check` may refuse the outcomes before any time is spent on the observations.

    What is not compressed is a working copy, and gets the sheet of outcomes beside it.
    """
    given: list[Any] = [source] if isinstance(source, str | PathLike) else list(source)
    if not given:
        raise DsiError("no episodes were given")
    paths = list(map(Path, given)) if all(isinstance(x, str | PathLike) for x in given) else []
    lists = [Path(outcomes)] if isinstance(outcomes, str | PathLike) else []
    with ExitStack() as open_files, collected_warnings() as warnings:
        found = find_recordings(paths, lists, options, open_files) if paths else None
        recordings = [_chosen(each, options) for each in found or memory_recordings(given, options)]
        inputs = {part.path for each in recordings for part in (each, *each.members)}
        prepare_output(output, *inputs, *lists)
        _warn([(each.name, each.warning) for each in recordings if each.warning])
        problems = [each.problem for each in recordings if each.problem]
        if len(problems) == len(recordings):
            by_cause = {each.partition(": ")[2]: each for each in reversed(problems)}
            raise DsiError("\n  ".join([*by_cause.values()][::-1][:MOST_PROBLEMS_SOUGHT]))
        if any(map(is_reward, options.keys)):
            log.warning("warning: rewards are never an input, so they are kept for the page only")
        labels, success, sheet = labels_of(recordings, outcomes, options, paths)
        options = options.model_copy(update={"success": success})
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
    if not compress:
        write_text(copy_beside(output), json.dumps(sheet))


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


def _warn(warnings: Iterable[tuple[str, str]]) -> None:
    """Each warning once, with the names of the episodes that it concerns."""
    concerned = defaultdict(list)
    for name, warning in warnings:
        concerned[warning].append(name)
    for warning, names in concerned.items():
        log.warning("warning: %s: %s", listed(names, 5), warning)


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
        self.warnings: list[tuple[str, str]] = []
        self.earlier = shared([each.provenance.get("import") or {} for each in self.recordings])
        """The record of the import that made these episodes, if they lie in episode files."""
        # What the options leave open, the first episode settles.
        self.rate: float | str | None
        self.rate = options.rate or ("any" if self.earlier.get("rate") == "any" else None)
        self.stride = float(self.converter.stride)
        self.blank_size = options.blank_size
        self.signal_names: dict[str, Sequence[str]] = {}
        self.scales: dict[str, Levels] = {}
        """Of the stored frames that were not bytes."""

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
            return self.converter.converted(recording, self.converter.stride)

    def _usable(self, results: Iterator[Callable[[], Converted]]) -> Iterator[Episode]:
        unread = len(self.recordings)
        for recording, result in zip(progress(self.recordings, "reading"), results, strict=True):
            unread -= 1
            try:
                converted = result()
                with reading(recording):
                    converted = self._at_the_rate(recording, converted)
                    self._on_one_scale(recording, converted.episode)
                    self._blank(recording, converted)
                    episode = self.encode(self._like_the_first(recording.name, converted))
                self.warnings += [(recording.name, each) for each in converted.warnings]
            except DsiError as error:
                self.problems.append(str(error))
                if len(self.problems) == MOST_PROBLEMS_SOUGHT and not self.options.skip_broken:
                    break
            else:
                if self.options.skip_broken or not self.problems:
                    label = self.labels[recording.name]
                    yield replace(episode, name=recording.name, **label._asdict())
        _warn(self.warnings)
        self._report_problems(unread)

    def provenance(self) -> dict[str, Any]:
        """With the options under `import`, other recordings get the same streams and scales."""
        chosen = {key: self.earlier[key] for key in _LASTING if key in self.earlier}
        chosen |= self.options.model_dump(exclude_defaults=True, mode="json")
        chosen["keys"] = () if list(self.model.parts) == [UNNAMED] else self.model.keys
        chosen["stride"] = round(self.stride) * self.earlier.get("stride", 1)
        found = {
            "show": self.model.shown,
            "rate": self.rate,
            "ranges": self.converter.levels,
            "thinning": self.converter.keeps_extremes and "extremes",
        }
        chosen |= {key: value for key, value in found.items() if value}
        if self.options.blank:
            chosen["blank_size"] = self.blank_size
        return {"import": chosen} | ({"ranges": self.scales} if self.scales else {})

    def _at_the_rate(self, recording: Recording, converted: Converted) -> Converted:
        times = converted.episode.source_times
        self.rate = self.rate or rate_of(times)
        if not isinstance(self.rate, float) or (factor := times_faster(times, self.rate)) == 1:
            return converted
        stride = factor * self.converter.stride
        if stride < _LEAST_STRIDE:
            raise DsiError(
                f"has {stride * self.rate:.3g} steps a second, too few for {self.rate:.3g};"
                " import or fit at a lower --rate, or take it as it is with --rate any"
            )
        # Sixteenths add up exactly, and a whole stride keeps the steps evenly spaced.
        is_whole = abs(round(stride) / stride - 1) < 0.05 or stride < 1
        stride = round(stride) if is_whole else round(16 * stride) / 16
        self.stride = self.stride if self.first else stride
        converted = self.converter.converted(recording, stride)
        converted.warnings.append(f"converted to {self.rate:.3g} steps a second (--rate)")
        return converted

    def _on_one_scale(self, recording: Recording, episode: Episode) -> None:
        """Each episode file has spread its depths over 256 levels in its own way."""
        streams = {**(episode.streams or {UNNAMED: episode.observations}), **episode.shown}
        for key, own in scales_in(recording.provenance).items():
            wanted = self.scales.setdefault(key, Levels(*self.options.ranges.get(key, own)))
            if key in streams and own != wanted:
                streams[key][:] = wanted.as_bytes(np.linspace(*own, 256))[streams[key]]

    def _blank(self, recording: Recording, converted: Converted) -> None:
        """The regions follow the resolution, unless the cameras differ in theirs."""
        episode, shapes = converted.episode, converted.source_shapes
        streams = episode.streams or {UNNAMED: episode.observations}
        sizes = {key: (shapes[key][0], shapes[key][1]) for key in streams if len(shapes[key]) > 1}
        if not self.first and not self.blank_size and len(set(sizes.values())) == 1:
            self.blank_size = next(iter(sizes.values()))
        for key, (height, width) in sizes.items() if self.options.blank else ():
            meant = self.blank_size or (height, width)
            if not recording.stored and abs(meant[0] * width / (meant[1] * height) - 1) > 0.02:
                raise DsiError(f"its frames of {height}x{width} do not fit --blank's, of {meant}")
            blank(streams[key], meant, self.options.blank)
        for key, frames in episode.shown.items():
            # A camera that is only shown may be smaller, and then lack a region.
            own = shapes[key][:2]
            for size in {own, self.blank_size or own} if frames.ndim == 4 else ():
                inside = [r for r in self.options.blank if r[0] < size[1] and r[1] < size[0]]
                blank(frames, size, inside)

    def _like_the_first(self, name: str, converted: Converted) -> Episode:
        if self.first is None:
            self.first = name, converted
            self._announce(converted)
        (episode, shapes, _), (first_name, (first, first_shapes, _)) = converted, self.first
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
        return self._in_one_order(episode)

    def _in_one_order(self, episode: Episode) -> Episode:
        """Signals that have names are put into the order of the first episode that names them."""
        read, shown = dict(episode.streams or {UNNAMED: episode.observations}), dict(episode.shown)
        for key, names in episode.signal_names.items():
            earlier = self.signal_names.setdefault(key, names)
            given, wanted = list(map(folded, names)), list(map(folded, earlier))
            if given != wanted and not (_only_count(given) and _only_count(wanted)):
                if sorted(given) != sorted(wanted) or repeated(given):
                    raise DsiError(f"has {listed(names)}, but earlier ones have {listed(earlier)}")
                group = read if key in read else shown
                group[key] = group[key][:, list(map(given.index, wanted))]
        return replace(
            episode,
            observations=observations_of(read),
            streams=read if episode.streams else {},
            shown=shown,
            signal_names=self.signal_names,
        )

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
        columns = [key for key, part in self.model.parts.items() if part.stream]
        if left := [key for key in columns if key not in self.model.keys]:
            keys += f"; not {listed(left)}"
        log.info("observations: %s%s; stride %g (--stride)", "; ".join(lines), keys, self.stride)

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


def _only_count(names: Sequence[str]) -> bool:
    """As those of an array do, which are its key and a number."""
    stem = names[0].removesuffix("[0]")
    return all(name == f"{stem}[{place}]" for place, name in enumerate(names))


def _stored_shapes(episode: Episode) -> dict[str, tuple[int, ...]]:
    streams = {**(episode.streams or {UNNAMED: episode.observations}), **episode.shown}
    return {key: values.shape[1:] for key, values in streams.items()}


def _with_keys_of(model: Recording, recording: Recording) -> Recording:
    """Keys may come in any order. A lone array may have any name, but other streams may not."""
    if recording.problem or (recording.keys, recording.shown) == (model.keys, model.shown):
        return recording
    if set(recording.shown) == set(model.shown):
        if set(recording.keys) == set(model.keys):
            return replace(recording, keys=model.keys, shown=model.shown)
        if len(recording.keys) == len(model.keys) == 1:
            old, new = recording.keys[0], model.keys[0]
            is_lone = is_generic(old) or is_generic(new) or recording.path.suffix == ".npz"
            if is_lone and not recording.parts[old].stream and not model.parts[new].stream:
                return replace(recording.renamed({new: old}), keys=model.keys)
    mine, theirs = (listed([*each.keys, *each.shown], 50) for each in (recording, model))
    problem = f"{recording}: has {mine}, but {model.name} has {theirs}; choose with --keys"
    return replace(recording, problem=problem)
