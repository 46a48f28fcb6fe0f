"""A part of a model whose weights are NumPy arrays."""

import inspect
from typing import Any

import torch
from torch import nn


class Stored(nn.Module):
    """A model file holds the attributes that its class annotates. They stay on the CPU."""

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for name in inspect.get_annotations(type(self)):
            destination[prefix + name] = torch.as_tensor(getattr(self, name))

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *_: Any, **__: Any) -> None:
        for name in inspect.get_annotations(type(self)):
            setattr(self, name, state_dict[prefix + name].numpy())
