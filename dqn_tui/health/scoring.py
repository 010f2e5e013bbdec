"""Checks of the scores: against nothing, against their own best, and against published curves."""

import bisect
import math

import msgspec
import numpy as np

from dqn_tui.atari import published
from dqn_tui.config import presets
from dqn_tui.config.fields import typed
from dqn_tui.health import remedies
from dqn_tui.health.evidence import Evidence
from dqn_tui.health.finding import Finding
from dqn_tui.health.games import Mean
from dqn_tui.runs.messages import Level
from dqn_tui.runs.scalars import DIAGNOSTICS
from dqn_tui.text import units

_EMPTY_GAMES = 200  # after so many in a row, a reward before them was luck
_HARD_PERCENT = 5  # of a person's score; in a game of hard exploration, Dopamine's DQN stays under it
_LEAST_WAIT_FOR_REWARD, _LEAST_WAIT_FOR_GAIN = 500_000, 5_000_000
_KEPT_IN_COLLAPSE = 1 / 3  # of the best gain on random play
_FAR_BEHIND = 1 / 4  # of the worst published seed's gain


def no_reward(evidence: Evidence) -> Finding | None:
    settings, games = evidence.settings, evidence.games
    recent, largest = games.scores[-_EMPTY_GAMES:], evidence.measured.get(DIAGNOSTICS + "largest_reward")
    plain = settings.reward == "clipping"
    # The replay also has the rewards of games that have not ended.
    seen = largest[-1] > 0 if largest and plain else len(recent) < 5
    if any(recent) or (seen and len(recent) < _EMPTY_GAMES):
        return None
    if any(games.scores):
        summary, message = (f"{word} reward in the last {len(recent)} games" for word in ("no", "No"))
    else:
        summary = "no reward has been seen yet"
        message = f"No reward in {units.count(evidence.step)} steps and {len(games.scores):,} whole games"
    dqn = published.curve(published.DQN, settings.game)
    hard = plain and dqn and games.reference and games.reference.normalise(max(dqn.mean)) < _HARD_PERCENT
    if not hard and evidence.step < max(2 * evidence.patience, _LEAST_WAIT_FOR_REWARD):
        note = f"{message}. In some games, the first comes late."
        return Finding("no_reward", Level.TOO_EARLY, f"{summary}, which can be normal", note)
    message += ", so there is nothing to learn from."
    if hard and dqn:
        summary += "; DQN does not learn this game"
        message += (
            f" Random actions hardly ever reach a reward here: {dqn.agent}'s mean never passes "
            f"{units.score(max(dqn.mean))} in {units.count(dqn.steps[-1])} steps. "
            "It takes a bonus for novelty."
        )
    if plain:
        command = f"dqn-tui --game {settings.game} --preset curious"
    else:
        command = remedies.new_run(evidence, seed=settings.seed + 1)
    return Finding("no_reward", Level.WARNING, summary, message, command)


def collapse(evidence: Evidence) -> Finding | None:
    """The first games are left out: those that end first are not typical, and none of them has learned."""
    games, first = evidence.games, evidence.settings.envs
    scores, chance = games.scores[first:], games.chance()
    stretch = max(games.stretch, len(scores) // 100)
    if not chance or len(scores) < 2 * stretch:
        return None
    totals = np.concatenate([[0], np.cumsum(scores)])
    start = int((totals[stretch:] - totals[:-stretch]).argmax())
    best, now = Mean.of(scores[start : start + stretch]), Mean.of(scores[-stretch:])
    # An agent that has hardly begun swings between fixed actions, some of which score.
    peak = games.steps[first + start + stretch // 2]
    settled = peak >= evidence.patience or (games.reference and games.reference.normalise(best.score) >= 50)
    lost = now.score - chance.score < _KEPT_IN_COLLAPSE * (best.score - chance.score)
    beyond_noise = best.score - now.score > 4 * math.hypot(best.error, now.error)
    if not (settled and chance.beaten_by(best, margins=4) and lost and beyond_noise):
        return None
    step, was, score = units.count(peak), units.score(best.score), units.score(now.score)
    rate = typed("learning_rate", remedies.lower_rate(evidence))
    return Finding(
        "collapse",
        Level.WARNING,
        f"the score has collapsed from {was} to {score}",
        f"The mean of {stretch} training games was {was} around step {step}, and that of the last "
        f"{stretch} is {score}. Random play scores {units.score(chance.score)}. "
        "A fork can go on from before the fall.",
        f"dqn-tui fork {units.shell_word(f'{evidence.run}@{step}')} {rate}",
    )


def _published_curve(evidence: Evidence) -> published.Curve | None:
    """A preset that was never published is only held to DQN's curve."""
    settings = evidence.settings
    own = settings.preset in ("rainbow", "btr")
    return published.for_run(settings if own else msgspec.structs.replace(settings, preset="nature"))


def _points_passed(evidence: Evidence, curve: published.Curve) -> int:
    """Protocols and schedules differ, so a run is set against an earlier step of the curve."""
    return bisect.bisect_right(curve.steps, min(evidence.step - evidence.patience, evidence.step * 2 / 3))


def _try_again(evidence: Evidence) -> tuple[str, str]:
    """A sentence, and a command."""
    settings = evidence.settings
    changed = {name: value for name, value in presets.changed(settings).items() if name != "steps"}
    if not changed:
        return "Seeds differ widely, so try another.", remedies.new_run(evidence, seed=settings.seed + 1)
    flags = " ".join(typed(*setting) for setting in changed.items())
    return f"See whether the preset does better without {flags}.", (
        f"dqn-tui --game {settings.game} --preset {settings.preset}"
    )


def behind_published(evidence: Evidence) -> Finding | None:
    games, curve = evidence.games, _published_curve(evidence)
    chance, recent = games.chance(), games.recent()
    if not (curve and chance and recent and games.comparable):
        return None
    if not (points := _points_passed(evidence, curve)):
        return None
    theirs = curve.low[points - 1]
    gain = min(curve.low[max(0, points - 2) : points]) - chance.score  # of two points, as they are noisy
    ours = max(mean.score + 2 * mean.error for mean in (recent, games.evaluated()) if mean)
    if gain <= 2 * chance.margin or ours - chance.score >= _FAR_BEHIND * gain:
        return None
    advice, command = _try_again(evidence)
    return Finding(
        "behind_published",
        Level.WARNING,
        f"far behind the published curve of {curve.agent}",
        f"At step {units.count(evidence.step)}, the last {recent.games} training games score "
        f"{units.score(recent.score)}, and random play {units.score(chance.score)}. The worst seed of "
        f"{curve.agent} had {units.score(theirs)} by step {units.count(curve.steps[points - 1])}, with "
        f"{curve.protocol} actions. {advice}",
        command,
    )


def no_progress(evidence: Evidence) -> Finding | None:
    games = evidence.games
    chance, recent = games.chance(), games.recent()
    waited = evidence.step >= max(5 * evidence.patience, _LEAST_WAIT_FOR_GAIN)
    if not (waited and chance and recent) or games.above_chance():
        return None
    steps, curve = units.count(evidence.step), _published_curve(evidence)
    summary = f"not clearly above random play after {steps} steps"
    message = (
        f"After {steps} steps, the last {recent.games} training games score {units.score(recent.score)}, and "
        f"random play {units.score(chance.score)}."
    )
    if curve and games.comparable and (points := _points_passed(evidence, curve)):
        theirs = curve.low[points - 1]
        if theirs - chance.score <= 2 * chance.margin:
            note = f"{curve.agent} is slow here too: its worst seed had {units.score(theirs)} at step"
            note += f" {units.count(curve.steps[points - 1])}."
            return Finding("no_progress", Level.TOO_EARLY, summary, f"{message} {note}")
    advice, command = _try_again(evidence)
    return Finding("no_progress", Level.WARNING, summary, f"{message} {advice}", command)
