"""Frames as the features of a frozen, pretrained vision transformer."""

import hashlib
import logging
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from dsi.episodes.record import Array, Episode
from dsi.episodes.streams import observations_of
from dsi.errors import DsiError
from dsi.runtime.device import claim_device
from dsi.runtime.files import atomic_output

log = logging.getLogger(__name__)

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_FRAMES_AT_ONCE = 32


class PretrainedEncoder:
    """A step's features are DINOv2's class token and its mean patch. They are cached by content."""

    def __init__(self, name: str) -> None:
        try:
            from transformers import AutoConfig, Dinov2Model
        except ModuleNotFoundError:
            raise DsiError("--encoder needs the extra `pretrained`") from None
        try:
            kind = AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
            if kind != "dinov2":
                raise DsiError(f"{name}: is a {kind} model; the encoder must be a DINOv2")
            self._model = Dinov2Model.from_pretrained(
                name, use_safetensors=True, dtype=torch.float32
            )
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise DsiError(f"{name}: the encoder cannot be loaded: {cause}") from None
        self._weights = hashlib.sha256()
        for values in self._model.state_dict().values():
            self._weights.update(values.numpy().tobytes())
        self._device = claim_device()
        torch.nn.Module.to(self._model, self._device)
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._cache = home / "dsi" / "features-1"
        log.info("features are cached in %s", self._cache)

    def encoded(self, episode: Episode) -> Episode:
        """With features in place of each camera, and the first camera as its pictures."""
        if not episode.streams:
            features = self._encoded(episode.observations)
            return replace(episode, observations=features, pictures=episode.observations)
        streams = {
            name: self._encoded(values) if values.ndim > 2 else values
            for name, values in episode.streams.items()
        }
        features = observations_of(streams)
        return replace(
            episode, observations=features, streams=streams, pictures=episode.observations
        )

    def _encoded(self, frames: Array) -> Array:
        if frames.shape[3] not in (1, 3):
            raise DsiError(f"has {frames.shape[3]} channels; the encoder takes grey or RGB")
        return self._cached_features(np.ascontiguousarray(frames))

    def _cached_features(self, frames: Array) -> Array:
        digest = self._weights.copy()
        digest.update(repr(frames.shape).encode())
        digest.update(frames.data)
        name = digest.hexdigest()
        file = self._cache / name[:2] / f"{name}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(file))
        batches = torch.from_numpy(frames).split(_FRAMES_AT_ONCE)
        features = torch.cat(list(map(self._features, batches))).numpy()
        with atomic_output(file) as scratch, scratch.open("wb") as stream:
            np.save(stream, features)
        return features

    @torch.no_grad()
    def _features(self, frames: torch.Tensor) -> torch.Tensor:
        pixels = (frames / 255 - torch.tensor(_IMAGENET_MEAN)) / torch.tensor(_IMAGENET_STD)
        patch = int(np.max(self._model.config.patch_size))
        size = [max(round(side / patch), 1) * patch for side in frames.shape[1:3]]
        pixels = functional.interpolate(pixels.movedim(-1, 1), size, mode="bilinear")
        tokens = self._model(pixels.to(self._device)).last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1).cpu()
