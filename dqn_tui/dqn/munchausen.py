"""The two changes that Vieillard et al. 2020 make to the target, with π = softmax(Q / τ)."""

import torch
from torch import Tensor

from dqn_tui.dqn.parts import Head

TEMPERATURE = 0.03  # τ


def bonus(q_values: Tensor, actions: Tensor) -> Tensor:
    """`clip(τ · log π(a | s), −1, 0)`. [M, actions] and [M] give [M]."""
    log_policy = (q_values / TEMPERATURE).log_softmax(1).gather(1, actions[:, None]).squeeze(1)
    return (TEMPERATURE * log_policy).clamp(min=-1)


def soft_target(head: Head, returns: Tensor, discounts: Tensor, next_outputs: Tensor) -> Tensor:
    """`Σ π(a′ | s′) · (r + γ · (Q̂(s′, a′) − τ · log π(a′ | s′)))`, in the form of the head's own target."""
    log_policy = (head.q_values(next_outputs) / TEMPERATURE).log_softmax(1)
    states, actions = log_policy.shape
    targets = head.target(  # for each next action
        (returns[:, None] - discounts[:, None] * TEMPERATURE * log_policy).flatten(),
        discounts.repeat_interleave(actions),
        next_outputs.repeat_interleave(actions, 0),
        torch.arange(actions, device=returns.device).repeat(states),
    )
    return (log_policy.exp()[:, :, None] * targets.view(states, actions, -1)).sum(1)
