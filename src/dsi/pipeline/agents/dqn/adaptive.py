"""The paper's adaptive multi-step DQN.

The transition at t looks ahead to the most critical of the next five states:

    n = argmax over j = 1...5 of D(s)[t + j]
    target = r[t] + ... + gamma^(n-1) r[t+n-1] + gamma^n Q_target(s[t+n], argmax_a Q(s[t+n], a))
"""

from typing import Any

import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN

from dsi.pipeline.agents.dqn.settings import HORIZON


class AdaptiveDQN(DQN[Any]):
    """Reads the scores of a `ScoredBuffer`, which may come from any detector."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.chosen: torch.Tensor
        self.register_buffer("chosen", torch.zeros(HORIZON, dtype=torch.long))
        """How many targets had n = 1, 2 and so on."""

    def _preprocess_batch(self, batch: Any, buffer: Any, indices: np.ndarray) -> Any:
        # next() stays put at an episode's end and at the newest transition. argmax takes the
        # first of equal scores, so it never picks such a repeat.
        steps = [indices]
        for _ in range(HORIZON - 1):
            steps.append(buffer.next(steps[-1]))
        ahead = np.stack(steps, axis=1)
        scores = buffer.scores[ahead]
        n = np.where(np.isnan(scores).any(1), 1, scores.argmax(1) + 1)
        last = ahead[np.arange(len(n)), n - 1]

        with torch.no_grad():
            value = self._target_q(buffer, last)
        discounts = self.gamma ** np.arange(HORIZON) * (np.arange(HORIZON) < n[:, None])
        rewards = value.new_tensor((buffer.rew[ahead] * discounts).sum(1))
        weight = value.new_tensor(self.gamma**n * self.value_mask(buffer, last))
        batch.returns = rewards + weight * value
        self.chosen += self.chosen.new_tensor(np.bincount(n - 1, minlength=HORIZON))
        return batch
