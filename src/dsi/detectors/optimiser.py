"""How the small networks are optimised."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.adamw import adamw

from dsi.detectors.settings import TrainingSettings
from dsi.runtime.interrupts import stop_if_asked

_WARM_UP = 0.04  # of the updates
_MAX_GRADIENT_NORM = 1.0


def clipped_adamw(parameters: Iterable[nn.Parameter], settings: TrainingSettings) -> Optimizer:
    weights, rate = list(parameters), settings.learning_rate
    adam = torch.optim.AdamW(weights, rate, weight_decay=settings.weight_decay, fused=True)

    def clip_gradient(*_: object) -> None:
        nn.utils.clip_grad_norm_(weights, _MAX_GRADIENT_NORM, foreach=True)

    adam.register_step_pre_hook(clip_gradient)
    return adam


def minimise(
    loss: Callable[[int], Tensor],
    parameters: Iterable[nn.Parameter],
    updates: int,
    rate: float,
    decay: float,
) -> None:
    """AdamW on `loss(update)`, at a rate that warms up, holds, and falls over the second half.

    It calls AdamW's functional form, since the class imports torch's compiler, which takes
    longer than these trainings do.
    """
    weights: list[Tensor] = list(parameters)
    means, squares = ([torch.zeros_like(each) for each in weights] for _ in range(2))
    counts = [each.new_zeros(()) for each in weights]
    for update in range(updates):
        stop_if_asked()
        # The fused step ignores strides, and a convolution's gradient may come channels last.
        gradients = [each.contiguous() for each in torch.autograd.grad(loss(update), weights)]
        share = min((update + 1) / (_WARM_UP * updates), 1, 2 * (1 - update / updates))
        with torch.no_grad():
            adamw(
                *(weights, gradients, means, squares, [], counts),
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=share * rate,
                weight_decay=decay,
                eps=1e-8,
                maximize=False,
            )
