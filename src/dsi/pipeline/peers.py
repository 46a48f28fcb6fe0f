"""The learned methods, as the experiments list them."""

from typing import Annotated, Protocol

from pydantic import AfterValidator

from dsi.detectors.registry import method_names
from dsi.detectors.settings import TrainingSettings

ALL_PEERS = (
    "rudder",
    "saliency",
    "saliency-smoothgrad",
    "saliency-integrated",
    "attention-rnn",
    "rationale-net",
    "edge",
    "edge-stepwise",
)
_NO_PEERS = (
    *("forecast", "dsi", "dsi-stable"),
    *("all-frames", "random", "first-steps", "last-steps"),
    *("frame-difference", "frame-difference-around"),
)


def _known(name: str) -> str:
    """Any other module of `dsi.detectors.methods` may be listed, so a new one needs no more."""
    allowed = [each for each in method_names() if each not in _NO_PEERS]
    if name not in allowed:
        raise ValueError(f"unknown peer {name!r}; allowed: {', '.join(allowed)}")
    return name


Peers = tuple[Annotated[str, AfterValidator(_known)], ...]


class Section(Protocol):
    """An experiment's part of the configuration."""

    @property
    def dsi(self) -> TrainingSettings: ...
    @property
    def dsi_stable(self) -> TrainingSettings: ...
    @property
    def peers(self) -> tuple[str, ...]: ...


def learned_methods(forecast: TrainingSettings, section: Section) -> dict[str, TrainingSettings]:
    """Every peer gets the encoder and the training budget of `dsi`."""
    ours = {"dsi": section.dsi, "forecast": forecast, "dsi-stable": section.dsi_stable}
    return ours | dict.fromkeys(section.peers, section.dsi.shared())
