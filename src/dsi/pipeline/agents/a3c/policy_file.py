"""Trained Pong policies on disk: ours, and baby-a3c's checkpoints."""

import pickle
from pathlib import Path

import torch
from torch import Tensor

from dsi.errors import DsiError
from dsi.pipeline.agents.a3c.network import ActorCritic
from dsi.runtime.files import require_file
from dsi.runtime.weights import WeightsFormat

POLICY_FORMAT = WeightsFormat("policy", version=1)


def load_policy(path: Path, frame_size: int) -> ActorCritic:
    weights = _read_baby_a3c(path) if path.suffix == ".tar" else POLICY_FORMAT.read(path)[0]
    try:
        channels, actions = len(weights["conv1.bias"]), len(weights["actor_linear.bias"])
        network = ActorCritic(channels, frame_size, actions)
        network.load_state_dict(weights)
    except (KeyError, TypeError, RuntimeError):
        raise DsiError(f"{path}: these are not the weights of baby-a3c's network") from None
    return network.requires_grad_(False)


def _read_baby_a3c(path: Path) -> dict[str, Tensor]:
    require_file(path)
    try:
        weights: dict[str, Tensor] = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError):
        raise DsiError(f"{path}: not a baby-a3c checkpoint, or a truncated one") from None
    return weights
