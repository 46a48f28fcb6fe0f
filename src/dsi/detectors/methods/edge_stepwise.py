"""EDGE with its authors' other read-out, whose weights follow from each step's embedding."""

import torch
from torch import Tensor, nn

from dsi.detectors.methods.edge import EMBEDDING, Edge


class ByContent(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        hidden = 4 * EMBEDDING
        self.layers = nn.Sequential(
            nn.Linear(EMBEDDING, hidden), nn.LeakyReLU(), nn.Linear(hidden, outputs)
        )

    def forward(self, embeddings: Tensor, present: Tensor) -> Tensor:
        return torch.where(present[..., None], self.layers(embeddings), 0)


class EdgeStepwise(Edge):
    method = "edge-stepwise"

    def make_readout(self) -> nn.Module:
        return ByContent(self.data.outputs)


DETECTOR = EdgeStepwise
