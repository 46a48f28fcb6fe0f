"""The terms of the paper's loss. A mask is (episode, step), and zero past an episode's end."""

import torch
from torch import Tensor
from torch.nn import functional


def outcome_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy for class indices, smooth L1 for returns."""
    if targets.is_floating_point():
        return functional.smooth_l1_loss(outputs[:, 0], targets)
    return functional.cross_entropy(outputs, targets)


def outcome_errors(outputs: Tensor, targets: Tensor) -> Tensor:
    """The same, unreduced: for outputs of (episode, output), or of (episode, step, output)."""
    wanted = targets.view(-1, *[1] * (outputs.dim() - 2)).expand(outputs.shape[:-1])
    if targets.is_floating_point():
        return functional.smooth_l1_loss(outputs[..., 0], wanted, reduction="none")
    return functional.cross_entropy(outputs.movedim(-1, 1), wanted, reduction="none")


def confusion_loss(outputs: Tensor, squared: bool = False) -> Tensor:
    """How far `outputs` are from knowing nothing: equal classes, or the mean return."""
    classes = outputs.shape[1]
    if classes == 1:
        return functional.smooth_l1_loss(outputs, torch.zeros_like(outputs))
    if squared:
        return (outputs.softmax(1) - 1 / classes).square().mean()
    return -outputs.log_softmax(1).mean()


def matrix_l1(mask: Tensor) -> Tensor:
    """The authors' compactness: the largest sum over the batch at any one step."""
    return mask.abs().sum(0).max()


def episode_l1(mask: Tensor) -> Tensor:
    """The compactness that the paper's text describes: an episode's sum, averaged."""
    return mask.abs().sum(1).mean()


def overlap(mask: Tensor) -> Tensor:
    """The orthogonal regulariser: how much the masks of different episodes share their steps."""
    return (mask @ mask.T).triu(1).abs().mean()
