"""The peer methods, as the experiments list them."""

from collections.abc import Iterable
from typing import Literal, get_args

from dsi.detectors.settings import TrainingSettings

Peer = Literal[
    "rudder",
    "saliency",
    "saliency-smoothgrad",
    "saliency-integrated",
    "attention-rnn",
    "rationale-net",
    "edge",
    "edge-stepwise",
]
ALL_PEERS: tuple[Peer, ...] = get_args(Peer)


def learned_methods(
    dsi: TrainingSettings, stable: TrainingSettings, peers: Iterable[Peer]
) -> dict[str, TrainingSettings]:
    """Every peer gets the encoder and the training budget of `dsi`."""
    return {"dsi": dsi, "dsi-stable": stable, **dict.fromkeys(peers, dsi.shared())}
