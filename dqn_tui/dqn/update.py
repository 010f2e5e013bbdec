"""One gradient step on one minibatch: the end of the inner loop in Algorithm 1 of Mnih et al. 2015."""

import torch
from torch import Tensor

from dqn_tui.config.settings import Settings
from dqn_tui.dqn import munchausen
from dqn_tui.dqn.optimiser import Optimiser
from dqn_tui.dqn.q_network import QNetwork
from dqn_tui.dqn.replay import Batch
from dqn_tui.dqn.shapes import check_shapes


@torch.no_grad()
def target_pass(target: QNetwork, batch: Batch) -> Tensor:
    """Q̂(φⱼ₊₁, ·; θ⁻), as the head's outputs. It needs no θ, so a GPU does it during earlier updates."""
    next_outputs: Tensor = target(batch.next_states, batch.next_rows)
    return next_outputs


def update(
    online: QNetwork,
    target: QNetwork,
    optimiser: Optimiser,
    batch: Batch,
    next_outputs: Tensor,
    settings: Settings,
) -> tuple[Tensor, Tensor]:
    """Fit Q, the online network, to the estimate of Q̂, the target. Gives the loss [] and the errors [M]."""
    parameters = {name: weight for name, weight in online.named_parameters() if weight.requires_grad}

    # Find the best next action, argmaxₐ′ Q̂(φⱼ₊₁, a′; θ⁻).
    with torch.no_grad():
        next_q_values = target.head.q_values(next_outputs)
        if settings.double_q:  # the online network picks it (van Hasselt et al. 2016)
            next_q_values = online.head.q_values(online(batch.next_states, batch.next_rows))
        next_actions = next_q_values.argmax(1)

    # Predict Q(φⱼ, ·; θ). This is the one pass in training mode, which matters to BatchNorm and dropout.
    online.train()
    outputs = online(batch.states)

    # Set yⱼ = rⱼ + γ maxₐ′ Q̂(φⱼ₊₁, a′; θ⁻). Where the episode ends, the discount is 0, and so yⱼ = rⱼ.
    with torch.no_grad():
        returns = batch.returns
        if settings.munchausen:
            bonus = munchausen.bonus(online.head.q_values(outputs), batch.actions)
            returns = returns + settings.munchausen * bonus
        if settings.soft_target:
            targets = munchausen.soft_target(target.head, returns, batch.discounts, next_outputs)
        else:
            targets = target.head.target(returns, batch.discounts, next_outputs, next_actions)

    # The loss is (yⱼ − Q(φⱼ, aⱼ; θ))² with its error clipped: see heads/scalar.py. The weights are all 1,
    # unless the replay is prioritised or a sequence has run past the end of its game.
    result = online.head.loss(outputs, batch.actions, targets)
    losses, errors = check_shapes(online.head.loss, result, returns.shape, returns.shape, learned=True)
    loss = (batch.weights * losses).mean()
    online.eval()

    # Perform a gradient descent step on the loss with respect to θ.
    gradients = torch.autograd.grad(loss, list(parameters.values()), materialize_grads=True)
    optimiser.step(parameters, gradients)
    return loss.detach(), errors.detach()
