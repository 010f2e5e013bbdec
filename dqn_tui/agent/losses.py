"""Learning targets and losses, for M transitions at a time.

`returns` [M] are the discounted rewards up to the next state, and `discounts` [M] what that state's value
counts for: γⁿ after n steps, or 0 where the transition was terminal.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

_MUNCHAUSEN_TEMPERATURE = 0.03


def chosen(outputs: Tensor, actions: Tensor) -> Tensor:
    """Each row's output for its own action. [M, actions, atoms] and [M] give [M, atoms]."""
    return outputs.gather(1, actions.view(-1, 1, 1).expand(-1, 1, outputs.shape[2])).squeeze(1)


def q_target(returns: Tensor, discounts: Tensor, next_value: Tensor) -> Tensor:
    """`r + γ · Q(s′, a′)` (Mnih et al. 2015). All are [M]."""
    return torch.addcmul(returns, discounts, next_value)


def td_loss(q: Tensor, targets: Tensor, error_clip: float) -> Tensor:
    """The Huber loss, whose gradient is the clipped TD error. All are [M]."""
    return F.huber_loss(q, targets, reduction="none", delta=error_clip)


def categorical_target(returns: Tensor, discounts: Tensor, next_logits: Tensor, support: Tensor) -> Tensor:
    """The next state's distribution, moved by the reward and put back on `support` (Bellemare et al. 2017).

    Each moved atom is shared between its two neighbours, by nearness. Gives probabilities [M, atoms].
    """
    moved = (returns[:, None] + discounts[:, None] * support).clamp(support[0], support[-1])
    shares = (1 - (moved[:, :, None] - support).abs() / (support[1] - support[0])).clamp(min=0)
    return (next_logits.softmax(1)[:, :, None] * shares).sum(1)


def kl_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """KL(target ‖ prediction). [M, atoms] twice gives [M]."""
    return F.kl_div(logits.log_softmax(1), targets, reduction="none").sum(1)


def munchausen_bonus(q: Tensor, actions: Tensor) -> Tensor:
    """`clip(τ · log softmax(Q / τ)[a], −1, 0)` (Vieillard et al. 2020). [M, actions] and [M] give [M]."""
    log_policy = (q / _MUNCHAUSEN_TEMPERATURE).log_softmax(1).gather(1, actions[:, None]).squeeze(1)
    return (_MUNCHAUSEN_TEMPERATURE * log_policy).clamp(min=-1)


def importance_weights(priorities: Tensor, exponent: Tensor) -> Tensor:
    """`(N · P)^−β` over the largest of the batch (Schaul et al. 2016). [B] and [] give [B]."""
    return (priorities.min() / priorities) ** exponent
