"""`dsi fit` and `dsi score`, on an episode file or on raw recordings."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from dsi.detectors import api
from dsi.detectors.base import Detector
from dsi.detectors.registry import DEFAULT_METHOD
from dsi.episodes.pictures import scales_in
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.importing.alignment import times_faster
from dsi.importing.importer import Source, write_import
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.joining import Outcomes
from dsi.importing.readers.hdf5 import is_episode_file

_ABOUT_ONE_DATASET = ("name_column", "outcome_column", "success", "skip_broken", "show")
_DONE_ONCE = ("size", "blank", "blank_size", "encoder")


def fit(
    episodes: Source,
    method: str = DEFAULT_METHOD,
    *,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    outcomes: Outcomes | None = None,
    options: Mapping[str, Any] | None = None,
) -> Detector[Any]:
    """Fit a detector.

    Args:
        episodes: An episode file, or any source that `explain` takes.
        method: The detector's name.
        seed: Decides every random draw.
        settings: They override the method's defaults.
        outcomes: As for `explain`.
        options: Those of `import_episodes`. The model keeps them for `dsi score`.

    Returns:
        The fitted detector.

    Raises:
        DsiError: If the episodes cannot be read or have only one outcome, or a setting is wrong.

    Example:
        >>> runs = np.random.default_rng(0).normal(size=(40, 12, 3))
        >>> runs[::2, 5:, 0] += 8  # every second run goes wrong at step 5
        >>> outcomes = ["failure", "success"] * 20
        >>> detector = dsi.fit(list(runs), outcomes=outcomes)
        >>> int(detector.score(runs[0]).score.argmax())
        5
    """
    with as_episode_file(episodes, outcomes, options or {}) as file:
        return api.fit(file, method, seed=seed, settings=settings)


def score_recordings(
    detector: Detector[Any], source: Source, options: Mapping[str, Any], scores: Path
) -> None:
    """Recordings are read as the detector's own were, but for what `options` changes."""
    stored = detector.provenance.get("import") or {}
    # A record without `thinning` is of an import that kept no extremes.
    kept: dict[str, Any] = {
        "thinning": "samples",
        "rate": detector.data.period and 1 / detector.data.period,
    }
    kept |= {key: value for key, value in stored.items() if key not in _ABOUT_ONE_DATASET}
    files: list[Any] = [source] if isinstance(source, str | PathLike) else list(source)
    if _is_stored(files[0]):
        kept, is_ready = _left_to_do(detector, files[0], kept, options)
        if is_ready and not options and len(files) == 1:
            kept = {}
    with as_episode_file(source, None, kept | dict(options)) as file:
        api.score_to_file(detector, file, scores)


@contextmanager
def as_episode_file(
    source: Source, outcomes: Outcomes | None, options: Mapping[str, Any]
) -> Iterator[Path]:
    """`source` itself where it is an episode file and nothing is to change; else a passing copy."""
    if (
        isinstance(source, str | PathLike)
        and outcomes is None
        and not options
        and _is_stored(source)
    ):
        yield Path(source)
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "episodes.h5")
        try:
            write_import(source, file, outcomes, ImportOptions.parse(options, "options"), False)
            yield file
        except DsiError as error:
            # The user knows the source, and has never heard of the copy.
            subject = f"{source}: " if isinstance(source, str | PathLike) else ""
            raise DsiError(str(error).replace(f"{file}: ", subject)) from None


def _is_stored(source: Source) -> bool:
    return isinstance(source, str | PathLike) and is_episode_file(Path(source))


def _left_to_do(
    detector: Detector[Any], file: Path, kept: Mapping[str, Any], options: Mapping[str, Any]
) -> tuple[dict[str, Any], bool]:
    """Those of `kept` that an episode file has not had yet, and whether it can do without."""
    with EpisodeStore(file) as episodes:
        done, rate = episodes.provenance.get("import") or {}, kept["rate"]
        left = {k: v for k, v in kept.items() if k not in _DONE_ONCE or done.get(k) != v}
        if not set(kept.get("keys", ())) <= {
            *episodes.stream_shapes,
            *episodes.shown_shapes,
            "actions",
        }:
            del left["keys"]  # they are columns of a table, which the model finds by name
        times = [episodes.origin(index).get("time") for index in range(len(episodes))]
        stride = kept.get("stride", 1) / done.get("stride", 1)
        if isinstance(rate, float) and times[0] is not None:
            left["stride"], is_in_step = 1, all(times_faster(each, rate) == 1 for each in times)
        elif stride > 0.8 or "any" in (rate, options.get("rate")):
            left["stride"], is_in_step = max(round(stride), 1), round(stride) <= 1
        else:
            raise DsiError(
                f"{file}: has the stride {done['stride']}, but the model {kept.get('stride', 1)};"
                " score the recordings themselves, or take it as it is with --rate any"
            )
        scales = scales_in(detector.provenance)
        if not scales_in(episodes.provenance).items() <= scales.items():
            left["ranges"], is_in_step = scales, False
        has_shape = episodes.observation_shape == detector.data.observation_shape
        return left, is_in_step and has_shape and "blank" not in left
