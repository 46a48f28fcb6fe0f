"""Reads the recordings in turn, and holds each to the form of the first."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from dsi.episodes.record import Episode
from dsi.episodes.streams import UNNAMED, main_streams
from dsi.errors import DsiError
from dsi.importing.conversion import Converted, Converter
from dsi.importing.names import listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.label import Label
from dsi.importing.recording import Recording, reading
from dsi.runtime.cores import usable_cores
from dsi.runtime.progress import progress

log = logging.getLogger(__name__)

MOST_PROBLEMS_SOUGHT = 20
_MOST_THREADS = 8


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
