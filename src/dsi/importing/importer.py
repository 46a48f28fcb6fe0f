"""Reads recordings and their outcomes into one episode file."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from dsi.episodes.record import Episode
from dsi.episodes.writer import episode_writer
from dsi.errors import DsiError
from dsi.importing.conversion import Converter, default_stride
from dsi.importing.discovery import find_recordings
from dsi.importing.names import listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.joining import Outcomes, labels_of
from dsi.importing.outcomes.label import Label
from dsi.importing.readers.memory import memory_recordings
from dsi.importing.recording import Recording, reading
from dsi.runtime.files import prepare_output
from dsi.runtime.progress import progress
from dsi.runtime.warnings import collected_warnings

log = logging.getLogger(__name__)

Location = str | PathLike[str]
Source = Location | Iterable[Location] | Iterable[Episode | ArrayLike]

_MOST_PROBLEMS_SOUGHT = 20


def import_episodes(
    source: Source,
    output: Location,
    outcomes: Outcomes | None = None,
    *,
    options: Mapping[str, Any] | None = None,
) -> None:
    """Store the episodes of files, folders or arrays. A failure leaves `output` untouched."""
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
    with ExitStack() as open_files, collected_warnings() as warnings:
        recordings = _recordings(source, options, open_files)
        inputs = {each.path for each in recordings}
        if isinstance(outcomes, str | PathLike):
            inputs.add(Path(outcomes))
        prepare_output(output, *inputs)
        unopened = [each.problem for each in recordings if each.problem]
        if len(unopened) == len(recordings):
            raise DsiError("\n  ".join(unopened[:_MOST_PROBLEMS_SOUGHT]))
        labels = labels_of(recordings, outcomes, options)
        if not unopened:
            check(labels)
        run = _Import(recordings, options)
        provenance: dict[str, Any] = {"warnings": warnings}
        with episode_writer(output, provenance, compress) as add:
            for episode in run.episodes(recordings, labels):
                add(episode)
            provenance |= run.provenance()


def _recordings(source: Source, options: ImportOptions, open_files: ExitStack) -> list[Recording]:
    given: list[Any] = [source] if isinstance(source, str | PathLike) else list(source)
    if not given:
        raise DsiError("no episodes were given")
    if all(isinstance(each, str | PathLike) for each in given):
        return find_recordings(list(map(Path, given)), options.keys, open_files)
    return memory_recordings(given)


class _Import:
    def __init__(self, recordings: Sequence[Recording], options: ImportOptions) -> None:
        self.options, self.keys = options, recordings[0].keys
        self.converter = Converter(options, options.stride or default_stride(recordings))
        self.encode: Callable[[Episode], Episode] = lambda episode: episode
        if options.encoder:
            from dsi.importing.pretrained import PretrainedEncoder  # needs an extra

            self.encode = PretrainedEncoder(options.encoder).encoded
        self.first: tuple[str, tuple[int, ...], Episode] | None = None
        self.problems: list[str] = []

    def episodes(
        self, recordings: list[Recording], labels: Mapping[str, Label]
    ) -> Iterator[Episode]:
        """Empties `recordings`, so that what one has loaded is freed once it is stored."""
        recordings.reverse()
        for label in progress(labels.values(), "reading"):
            recording = recordings.pop()
            try:
                with reading(recording):
                    episode = self._episode(recording, label)
            except DsiError as error:
                self.problems.append(str(error))
                if len(self.problems) == _MOST_PROBLEMS_SOUGHT and not self.options.skip_broken:
                    break
            else:
                if self.options.skip_broken or not self.problems:
                    yield episode
        self._report_problems(len(labels), unread=len(recordings))

    def provenance(self) -> dict[str, Any]:
        chosen = self.options.model_dump(exclude_defaults=True, mode="json")
        chosen |= {"keys": self.keys, "stride": self.converter.stride}
        return {"import": chosen, "signals": self.converter.signal_names}

    def _episode(self, recording: Recording, label: Label) -> Episode:
        if recording.problem:
            raise DsiError(recording.problem)
        episode = self.converter.episode(recording.read())
        shape = self.converter.source_shape
        if self.first is None:
            self.first, self.keys = (recording.name, shape, episode), recording.keys
            self._announce(episode)
        name, first_shape, first = self.first
        # A size that the user chose may bring different cameras to one shape.
        if (shape != first_shape and not self.options.size) or (
            episode.observations.shape[1:] != first.observations.shape[1:]
        ):
            hint = "; --size HEIGHTxWIDTH would fit both" * (shape[2:] == first_shape[2:] != ())
            raise DsiError(f"its steps have the shape {shape}, but {name} has {first_shape}{hint}")
        if (episode.source_times is None) != (first.source_times is None):
            raise DsiError(f"only one of it and {name} has times; import each kind by itself")
        return replace(self.encode(episode), name=recording.name, **label._asdict())

    def _announce(self, episode: Episode) -> None:
        source, stored = self.converter.source_shape, episode.observations.shape[1:]
        what = f"vectors of {stored[0]}"
        if len(stored) == 3:
            what = f"frames of {source[0]}x{source[1]}, stored as {stored[0]}x{stored[1]} (--size)"
        keys = f", from {listed(self.keys)} (--keys)" if self.keys else ""
        log.info("observations: %s%s; stride %d (--stride)", what, keys, self.converter.stride)

    def _report_problems(self, total: int, unread: int) -> None:
        if self.problems and (not self.options.skip_broken or len(self.problems) == total):
            if total == 1:
                raise DsiError(self.problems[0])
            count = f"{'at least ' * bool(unread)}{len(self.problems)} of {total} episodes"
            advice = ["--skip-broken leaves them out"] * (self.first is not None)
            lines = [f"{count} cannot be used:", *self.problems[:_MOST_PROBLEMS_SOUGHT], *advice]
            raise DsiError("\n  ".join(lines))
        for problem in self.problems:
            log.warning("warning: left out: %s", problem)
