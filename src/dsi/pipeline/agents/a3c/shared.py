"""The parameters and Adam moments that all workers update, without a lock."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector
from torch.optim.adam import adam


@dataclass(frozen=True)
class SharedAdam:
    """Flat tensors in shared memory."""

    parameters: Tensor
    mean: Tensor
    mean_square: Tensor
    updates: Tensor

    @classmethod
    def of(cls, network: nn.Module) -> Self:
        flat = parameters_to_vector(network.parameters()).detach()
        tensors = flat, torch.zeros_like(flat), torch.zeros_like(flat), torch.zeros(())
        return cls(*(tensor.share_memory_() for tensor in tensors))

    @torch.no_grad()
    def copy_to(self, network: nn.Module) -> None:
        targets = list(network.parameters())
        pieces = self.parameters.split([each.numel() for each in targets])
        for target, piece in zip(targets, pieces, strict=True):
            target.copy_(piece.view(target.shape))

    def step(self, gradient: Tensor, learning_rate: float) -> None:
        adam(
            [self.parameters],
            [gradient],
            [self.mean],
            [self.mean_square],
            [],
            [self.updates],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )
