"""Checks of the network: its values, its units, its choices, and how fast its weights move."""

from statistics import fmean

import numpy as np

from dqn_tui.health import remedies
from dqn_tui.health.evidence import Evidence
from dqn_tui.health.finding import Finding
from dqn_tui.runs.messages import Level
from dqn_tui.runs.scalars import ACTIONS, DIAGNOSTICS
from dqn_tui.text import units

_ROOM = 1.2  # over the largest return there can be, for noise and for the soft target's entropy
_RECENT = 0.8  # of the steps so far; a value after that still counts
_OVERESTIMATE = 10  # times; a healthy DQN overestimates too, but by less (van Hasselt et al. 2016)
_DEAD = 0.98  # of a layer's units; a healthy DQN can leave most of them dormant (Sokar et al. 2023)
_ALWAYS, _FEWEST_CHOICES = 0.99, 5
_TOO_HIGH, _TOO_LOW, _NEXT_TO_NONE = 20, 1 / 100, 1 / 1000  # of the preset's rate
_FEWEST_UPDATES = 100


def not_finite(evidence: Evidence) -> Finding | None:
    if not evidence.not_finite:
        return None
    cause, command = remedies.blame(evidence)
    message = f"The Q-values or the loss stopped being finite after step {evidence.step:,}. {cause}"
    return Finding("q_not_finite", Level.FAILING, "the Q-values are no longer finite", message, command)


def _largest_reward(evidence: Evidence) -> float | None:
    """Where rewards are neither clipped nor measured, no one reward is likely to pass a whole game's."""
    settings = evidence.settings
    if settings.reward == "clipping" and settings.part_settings.get("clip_rewards", True):
        return 1
    if measured := evidence.measured.get(DIAGNOSTICS + "largest_reward"):
        return max(1, *measured)
    return max(1, float(np.abs(evidence.games.scores).max())) if evidence.games.scores else None


def runaway(evidence: Evidence) -> Finding | None:
    """No return can pass r / (1 − γ). One that did so long ago counts until the agent has recovered."""
    settings, reward, values = evidence.settings, _largest_reward(evidence), np.array(evidence.q_values)
    if reward is None or not len(values):
        return None
    horizon = 1 / max(1 - settings.discount, settings.frame_skip / settings.max_game_frames)
    limit = reward * horizon
    beyond = (values > _ROOM * limit) | (values < -_ROOM * (limit + settings.munchausen * horizon))
    lately = beyond[-1] or beyond[np.array(evidence.q_steps) >= _RECENT * evidence.step].any()
    if not beyond.any() or (not lately and evidence.games.above_chance()):
        return _overestimate(evidence, max(reward, limit / 100))
    peak, (cause, command) = units.brief(values[np.abs(values).argmax()]), remedies.blame(evidence)
    return Finding(
        "q_runaway",
        Level.FAILING if lately else Level.WARNING,
        f"Q-values ran away to {peak}; the rewards allow {units.brief(limit)}",
        f"Q-values reached {peak}, and are now about {units.brief(values[-1])}. With rewards of at most "
        f"{units.brief(reward)} and a discount of {settings.discount:g}, no return can pass "
        f"{units.brief(limit)}. They first did at step {evidence.q_steps[beyond.argmax()]:,.0f}. {cause}",
        command,
    )


def _overestimate(evidence: Evidence, least: float) -> Finding | None:
    """A return under `least` counts as that, since exploration can spoil one that is well predicted."""
    predicted = evidence.typical(DIAGNOSTICS + "predicted_value")
    returns = evidence.measured.get(DIAGNOSTICS + "received_return")
    if predicted is None or not returns or predicted <= _OVERESTIMATE * max(least, fmean(returns)):
        return None
    cause, command = remedies.blame(evidence)
    expects, gets = units.brief(predicted), units.brief(fmean(returns))
    return Finding(
        "q_overestimated",
        Level.WARNING,
        f"Q-values predict {expects}, but the return is {gets}",
        f"In recent states, the Q-values predict a return of {expects}, and the discounted rewards that "
        f"followed came to {gets}. {cause}",
        command,
    )


def dead_units(evidence: Evidence) -> Finding | None:
    worst = evidence.typical(DIAGNOSTICS + "dormant_in_worst_layer")
    if worst is None or worst < _DEAD or (worst < 1 and evidence.games.above_chance()):
        return None
    (cause, command), percent = remedies.blame(evidence), int(100 * worst)
    return Finding(
        "dead_units",
        Level.FAILING if worst == 1 else Level.WARNING,
        f"{percent}% of a layer's units are dead",
        f"In one layer, {percent}% of the units give next to nothing on any recent state, so the screen "
        f"hardly reaches the Q-values. A ReLU that is never active gets no gradient, and stays so. {cause}",
        command,
    )


def one_action(evidence: Evidence) -> Finding | None:
    """While the values are still alike, one action often leads in every state. In a few games, that pays."""
    shares = {
        name.removeprefix(ACTIONS): fmean(values)
        for name, values in evidence.measured.items()
        if name.startswith(ACTIONS) and len(values) >= _FEWEST_CHOICES
    }
    action = max(shares, key=shares.__getitem__, default=None)
    if action is None or shares[action] < _ALWAYS:
        return None
    summary = f"the agent always chooses {action}"
    message = f"{action} has the highest Q-value in {shares[action]:.0%} of recent states."
    if evidence.games.above_chance():
        return Finding("one_action", Level.HEALTHY, summary, f"{message} That beats random play here.")
    if evidence.early:
        return Finding("one_action", Level.TOO_EARLY, summary, f"{message} That is common this early.")
    cause, command = remedies.blame(evidence)
    return Finding("one_action", Level.WARNING, summary, f"{message} It ignores the screen. {cause}", command)


def learning_rate(evidence: Evidence) -> Finding | None:
    """A rate far from the preset's is no fault in a run that learns. But a fixed action can score too."""
    rate, usual = evidence.settings.learning_rate, remedies.usual(evidence.settings).learning_rate
    times, idle = rate / usual, rate <= _NEXT_TO_NONE * usual
    if evidence.updates < _FEWEST_UPDATES or _TOO_LOW < times < _TOO_HIGH:
        return None
    if not idle and evidence.games.above_chance():
        return None
    message = f"The learning rate is {rate:g}, against the preset's {usual:g}."
    if not evidence.games.above_chance():
        message += f" {evidence.updates:,} updates have brought no clear gain on random play."
    if (moved := evidence.typical(DIAGNOSTICS + "weight_change")) is not None:
        message += f" From one measurement to the next, the weights move by {moved:.2g} of their norm."
    command = remedies.new_run(evidence, without=["learning_rate"])
    if times > 1:
        summary = f"the learning rate is too high: {units.brief(times)} times the preset's"
        return Finding("rate_too_high", Level.WARNING, summary, message, command)
    level = Level.FAILING if idle else Level.WARNING
    return Finding("rate_too_low", level, "the learning rate is too low to learn", message, command)
