"""Versioned files of weights with a description. Reading one never runs code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from dsi.errors import DsiError
from dsi.runtime.files import atomic_output, require_file, require_version


@dataclass(frozen=True)
class WeightsFormat:
    """A safetensors file whose header names its `kind` and `version`."""

    kind: str
    version: int

    def write(self, path: Path, weights: dict[str, Tensor], description: dict[str, Any]) -> None:
        header = {"format": f"dsi-{self.kind}", "version": self.version, **description}
        # Copied, since safetensors refuses two names for one tensor.
        tensors = {name: value.cpu().contiguous().clone() for name, value in weights.items()}
        with atomic_output(path) as scratch:
            scratch.write_bytes(safetensors.torch.save(tensors, {"dsi": json.dumps(header)}))

    def read(self, path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
        require_file(path)
        foreign = f"{path}: not a dsi {self.kind} file"
        try:
            with safetensors.safe_open(path, framework="pt") as file:
                header = json.loads((file.metadata() or {}).get("dsi", "{}"))
            weights = safetensors.torch.load_file(path)
        except (safetensors.SafetensorError, ValueError):
            raise DsiError(f"{foreign}, or a truncated one") from None
        if header.get("format") != f"dsi-{self.kind}":
            raise DsiError(foreign)
        require_version(path, header["version"], self.version)
        return weights, header
