"""What one update minimises, put together from the parts that the settings choose."""

from torch import Tensor

from dqn_tui.agent import losses
from dqn_tui.agent.network import Network
from dqn_tui.agent.replay import Batch
from dqn_tui.config.settings import Settings


def loss_and_errors(
    settings: Settings,
    network: Network,
    batch: Batch,
    outputs: Tensor,
    valuing: Tensor,
    choosing: Tensor,
    number: Tensor,
) -> tuple[Tensor, Tensor]:
    """The loss [], and each sample's error [B], which is empty unless the replay is prioritised.

    `outputs` are the online network's for the states. For the next states, `choosing` picks the action and
    `valuing` says what it is worth; they differ under double Q-learning (van Hasselt et al. 2016). All three
    are [B × T, actions, atoms]. `number` [] counts the run's updates.
    """
    actions, returns, discounts = batch.actions.flatten(), batch.returns.flatten(), batch.discounts.flatten()
    if settings.munchausen:
        bonus = losses.munchausen_bonus(network.q_values(outputs.detach()), actions)
        returns = returns.add(bonus, alpha=settings.munchausen)
    predicted = losses.chosen(outputs, actions)
    if choosing is valuing and not settings.categorical:
        ahead = valuing.amax(1)
    else:
        ahead = losses.chosen(valuing, network.q_values(choosing).argmax(1))
    if settings.categorical:
        targets = losses.categorical_target(returns, discounts, ahead, network.support)
        each = losses.kl_loss(predicted, targets)
    else:
        predicted, targets = predicted.squeeze(1), losses.q_target(returns, discounts, ahead.squeeze(1))
        each = losses.td_loss(predicted, targets, settings.td_error_clip)

    def of_samples(of_steps: Tensor) -> Tensor:
        """The mean over each sequence, as far as it stays in its game."""
        if settings.network != "recurrent":
            return of_steps
        inside = batch.reaches > 0
        return (of_steps.view_as(inside) * inside).sum(1) / inside.sum(1)

    if not settings.prioritised_replay:
        return of_samples(each).mean(), batch.priorities[:0]
    all_updates = max(1, (settings.steps - settings.warmup_steps) / settings.update_period_steps)
    progress = (number / all_updates).clamp(max=1)
    exponent = settings.importance_start + (1 - settings.importance_start) * progress
    errors = each if settings.categorical else predicted - targets
    weights = losses.importance_weights(batch.priorities, exponent)
    return (of_samples(each) * weights).mean(), of_samples(errors.detach().abs())
