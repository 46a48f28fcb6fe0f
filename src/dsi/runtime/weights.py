"""Versioned files of weights with a description. Reading one never runs code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from dsi.errors import DsiError
from dsi.runtime.files import Kind, atomic_output, require_file, require_version
from dsi.runtime.paths import opened_provenance, stored_provenance


@dataclass(frozen=True)
class WeightsFormat:
    """A safetensors file whose header names its `kind` and `version`."""

    kind: str
    version: int

    @property
    def file_kind(self) -> Kind:
        return Kind(f"{self.kind} file", lambda path: self._header(path) is not None)

    def write(self, path: Path, weights: dict[str, Tensor], description: dict[str, Any]) -> None:
        header = {"format": f"dsi-{self.kind}", "version": self.version, **description}
        if "provenance" in header:
            header["provenance"] = stored_provenance(description["provenance"], path.parent)
        # Copied, since safetensors refuses two names for one tensor.
        tensors = {name: value.cpu().contiguous().clone() for name, value in weights.items()}
        with atomic_output(path, self.file_kind) as scratch:
            scratch.write_bytes(safetensors.torch.save(tensors, {"dsi": json.dumps(header)}))

    def read(self, path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
        require_file(path)
        if (header := self._header(path)) is None:
            raise DsiError(f"{path}: not a dsi {self.kind} file, or a truncated one")
        require_version(path, header["version"], self.version)
        if "provenance" in header:
            header["provenance"] = opened_provenance(header["provenance"], path.resolve().parent)
        return safetensors.torch.load_file(path), header

    def _header(self, path: Path) -> dict[str, Any] | None:
        """None unless the file is whole, and of this kind."""
        try:
            with safetensors.safe_open(path, framework="pt") as file:
                header = dict(json.loads((file.metadata() or {}).get("dsi", "{}")))
        except (safetensors.SafetensorError, TypeError, ValueError):
            return None
        return header if header.get("format") == f"dsi-{self.kind}" else None
