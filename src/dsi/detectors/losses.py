"""The loss terms that several methods share."""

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


def episode_l1(mask: Tensor) -> Tensor:
    """Of (episode, step): an episode's sum, averaged."""
    return mask.abs().sum(1).mean()
