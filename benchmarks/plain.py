"""The baseline: the paper's pseudo-code written plainly, on padded float32 batches."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy


class Network(nn.Module):
    """G if it has `classes`, else D."""

    def __init__(self, colours: int, steps: int, classes: int | None) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            *(nn.Conv2d(colours, 32, 3, 2), nn.ReLU()),
            *(nn.Conv2d(32, 64, 3), nn.InstanceNorm2d(64), nn.ReLU()),
            *(nn.Conv2d(64, 128, 3, 2), nn.ReLU()),
            *(nn.Conv2d(128, 128, 3), nn.InstanceNorm2d(128), nn.ReLU()),
            *(nn.Conv2d(128, 256, 2), nn.ReLU()),
        )
        self.lstm = nn.LSTM(256, 128, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(nn.Linear(256, 1), nn.Sigmoid(), nn.Flatten())
        if classes:
            self.head = nn.Sequential(nn.Flatten(), nn.Linear(steps * 256, classes))

    def forward(self, videos: Tensor) -> Tensor:
        features = self.convolutions(videos.flatten(0, 1)).mean((2, 3))
        return self.head(self.lstm(features.unflatten(0, videos.shape[:2]))[0])


class PlainDsi(nn.Module):
    def __init__(self, colours: int, steps: int, device: torch.device) -> None:
        super().__init__()
        self.g, self.d = (Network(colours, steps, each).to(device) for each in (2, None))
        self.adam_g, self.adam_d = (
            torch.optim.Adam(each.parameters(), 1e-4, weight_decay=1e-4)
            for each in (self.g, self.d)
        )

    def step(self, videos: Tensor, labels: Tensor) -> float:
        """`videos` is (episode, step, colour, row, column)."""
        mask = self.d(videos)
        kept = mask[..., None, None, None]
        importance = cross_entropy(self.g(kept * videos), labels)
        reversed_outputs = self.g((1 - kept) * videos)
        reverse = cross_entropy(reversed_outputs, torch.full_like(reversed_outputs, 0.5))
        self.adam_d.zero_grad()
        (importance + 5e-3 * torch.linalg.norm(mask, ord=1) + 2 * reverse).backward()
        self.adam_d.step()

        loss = cross_entropy(self.g(videos), labels)
        self.adam_g.zero_grad()
        loss.backward()
        self.adam_g.step()
        return loss.item()
