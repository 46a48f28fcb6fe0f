"""The actor-critic loss of one rollout. Tensors are (time, environment, ...)."""

import torch
from torch import Tensor

from dsi.pipeline.agents.a3c.settings import A3cSettings


def advantages(
    rewards: Tensor, values: Tensor, ended: Tensor, discount: float, gae_lambda: float
) -> Tensor:
    """Generalised advantages. `values` has one more row than `rewards`: the bootstrap."""
    carry = discount * ~ended
    result = rewards + carry * values[1:] - values[:-1]
    for step in reversed(range(len(rewards) - 1)):
        result[step] += gae_lambda * carry[step] * result[step + 1]
    return result


def rollout_loss(
    logits: Tensor,
    values: Tensor,
    actions: Tensor,
    rewards: Tensor,
    ended: Tensor,
    settings: A3cSettings,
) -> Tensor:
    """Summed over time and averaged over environments, with rewards clipped to [-1, 1]."""
    estimates = values.detach()
    advantage = advantages(
        rewards.clamp(-1, 1), estimates, ended, settings.discount, settings.gae_lambda
    )
    policy = torch.distributions.Categorical(logits=logits, validate_args=False)
    value_error = estimates[:-1] + advantage - values[:-1]
    loss: Tensor = (
        -policy.log_prob(actions) * advantage
        + settings.value_weight * 0.5 * value_error.square()
        - settings.entropy_weight * policy.entropy()
    )
    return loss.sum(0).mean()
