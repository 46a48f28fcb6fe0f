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
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.importing.importer import Source, write_import
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.joining import Outcomes
from dsi.importing.readers.hdf5 import is_episode_file

_ABOUT_ONE_DATASET = ("name_column", "outcome_column", "skip_broken", "show")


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
    """Raw recordings are read as the detector's own were, but for what `options` changes."""
    stored = detector.provenance.get("import") or {}
    kept = {key: value for key, value in stored.items() if key not in _ABOUT_ONE_DATASET}
    is_ready = not options and _is_stored(source) and _fits(detector, source)
    with as_episode_file(source, None, {} if is_ready else kept | dict(options)) as file:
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


def _fits(detector: Detector[Any], file: Any) -> bool:
    """An imported file has had its stride and size already; a recorder's may not have."""
    with EpisodeStore(file) as episodes:
        stride = (detector.provenance.get("import") or {}).get("stride", 1)
        is_converted = "import" in episodes.provenance or stride == 1
        return is_converted and episodes.observation_shape == detector.data.observation_shape
