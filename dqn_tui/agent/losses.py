"""The learning target and the loss of Mnih et al. 2015."""

import torch.nn.functional as F
from torch import Tensor


def q_target(rewards: Tensor, terminals: Tensor, next_q: Tensor, discount: float) -> Tensor:
    """`r + γ · max Q(s′)`, or `r` alone where terminal. [B], [B] bool and [B, actions] give [B]."""
    return rewards.add(next_q.amax(1).masked_fill(terminals, 0), alpha=discount)


def td_loss(q: Tensor, actions: Tensor, targets: Tensor, error_clip: float) -> Tensor:
    """The mean Huber loss, whose gradient is the clipped TD error. [B, actions], [B] and [B] give []."""
    return F.huber_loss(q.gather(1, actions[:, None])[:, 0], targets, delta=error_clip)
