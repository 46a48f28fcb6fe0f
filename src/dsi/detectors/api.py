"""Fitting, loading and applying a detector chosen by name."""

import importlib
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, cast

from dsi.detectors.base import MODEL_FORMAT, Detector, Ensemble, Resume
from dsi.detectors.data import DataSummary
from dsi.detectors.live import Alarm
from dsi.detectors.registry import DEFAULT_METHOD, VARIANTS, method_module, method_names
from dsi.detectors.released.loading import released_class, upgraded
from dsi.episodes.scores import StepScores, warn_if_collapsed, write_scores
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.runtime.device import claim_device
from dsi.runtime.files import locked_output
from dsi.runtime.named import load_named
from dsi.runtime.progress import progress
from dsi.settings import Settings


def detector_class(method: str) -> type[Detector[Any]]:
    """`method` is one of ours, or a class of another package as `module:name`."""
    if ":" in method:
        return _outside_class(method)
    try:
        module = importlib.import_module(method_module(method))
    except ModuleNotFoundError as error:
        raise DsiError(
            f"method {method} needs the package {error.name}, which the extra `peers` installs"
        ) from None
    name = VARIANTS.get(method, [method])[0]
    own = (x for x in vars(module).values() if getattr(x, "__module__", "") == module.__name__)
    for each in own:
        if getattr(each, "method", None) == name:
            return cast(type[Detector[Any]], each)
    raise DsiError(f"{module.__name__}: has no class whose `method` is {name!r}")


def settings_of(method: str, changes: Mapping[str, Any]) -> Settings:
    """The method's defaults with `changes`, checked."""
    variant = {"variant": VARIANTS[method][1]} if method in VARIANTS else {}
    return detector_class(method).settings_type.parse(
        {**changes, **variant}, f"settings of {method}"
    )


def _outside_class(text: str) -> type[Detector[Any]]:
    found = load_named(text)
    if not (isinstance(found, type) and issubclass(found, Detector)):
        raise DsiError(f"{text}: is no subclass of dsi.Detector")
    if getattr(found, "method", None) in (None, *method_names()):
        raise DsiError(f"{text}: its attribute `method` must be a name of its own")
    return found


def _saved_class(method: str) -> type[Detector[Any]]:
    """A file never decides what is imported, so another package's class must be known already."""
    if method in method_names():
        return detector_class(method)
    known: list[Any] = [Detector]
    for each in known:
        if getattr(each, "method", None) == method:
            found: type[Detector[Any]] = each
            return found
        known += each.__subclasses__()
    raise DsiError(f"unknown method {method!r}; if it is another package's, import that first")


def fit(
    episodes: str | PathLike[str],
    method: str = DEFAULT_METHOD,
    *,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> Detector[Any]:
    """Fit a detector to an episode file. `settings` override the method's defaults."""
    return _fit(Path(episodes), method, seed, settings or {}, resume=None)


def fit_to_file(
    episodes: Path, model: Path, method: str, seed: int, settings: Mapping[str, Any], code: str
) -> Detector[Any]:
    """Fit and save. An interrupted call leaves a file beside `model`, and the next goes on."""
    resume = Resume(model.with_name(f"{model.name}.resume"), code)
    with locked_output(model):
        detector = _fit(episodes, method, seed, settings, resume)
        detector.save(model)
        resume.path.unlink(missing_ok=True)
    return detector


def _fit(
    episodes: Path, method: str, seed: int, settings: Mapping[str, Any], resume: Resume | None
) -> Detector[Any]:
    if not 0 <= seed < 2**63:
        raise DsiError(f"the seed must lie between 0 and 2**63 - 1, not {seed}")
    kind, checked = detector_class(method), settings_of(method, settings)
    with EpisodeStore(episodes) as store:
        detector = kind.fit(store, checked, seed, resume)
        # With these, new observations are read as the recordings were.
        detector.provenance |= {
            k: v for k, v in store.provenance.items() if k in ("import", "ranges")
        }
        return detector


def load_model(path: str | PathLike[str]) -> Detector[Any]:
    """Open a model written by `dsi fit`, `dsi explain` or `Detector.save`. It runs no code.

    Args:
        path: The model's file.

    Returns:
        The detector, on a GPU if there is one and it can use that.

    Raises:
        DsiError: If the file is missing, damaged, or from a later release.

    Example:
        >>> dsi.fit([np.eye(3)], "frame-difference").save("model.safetensors")
        >>> dsi.load_model("model.safetensors").method
        'frame-difference'
    """
    weights, header = MODEL_FORMAT.read(Path(path))
    try:
        detector = _untrained(upgraded(header, Path(path)))
        detector.load_state_dict(weights)
    except DsiError as error:
        raise DsiError(f"{path}: {error}") from None
    except (KeyError, RuntimeError):
        raise DsiError(f"{path}: damaged model file: its weights do not fit its header") from None
    has_networks = next(detector.parameters(), None) is not None  # the default detector has arrays
    return (detector.to(claim_device()) if has_networks else detector).eval()


def _untrained(description: Mapping[str, Any]) -> Detector[Any]:
    detector: Detector[Any]
    if "members" in description:
        detector = Ensemble(list(map(_untrained, description["members"])), description["seed"])
    else:
        kind = released_class(description) or _saved_class(description["method"])
        settings = kind.settings_type.parse(description["settings"], "settings")
        data = DataSummary.parse(description["data"], "data")
        detector = kind.untrained(settings, data, description["seed"])
    detector.provenance = description["provenance"]
    if alarm := description.get("alarm"):
        detector.alarm = Alarm.parse(alarm, "alarm")
    return detector


def score_to_file(detector: Detector[Any], episodes: Path, scores: Path) -> None:
    def score_each(store: EpisodeStore) -> Iterator[tuple[str, StepScores]]:
        for index, name in enumerate(progress(store.names, "scoring")):
            observations = store.streams(index)
            try:
                yield name, detector.score(detector.streams(observations, store.signal_names))
            except DsiError as error:
                raise DsiError(f"{episodes}: {error}") from None

    with EpisodeStore(episodes) as store:
        warn_if_collapsed(write_scores(scores, score_each(store), store.origin))
