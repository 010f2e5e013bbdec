"""Summaries over games and seeds, after Agarwal et al. 2021.

Their paper is "Deep reinforcement learning at the edge of the statistical precipice". Intervals come from its
stratified bootstrap: each game's seeds are drawn again, with replacement. A sample is held as the weight that
it gives each run, so a statistic is worked out for all the samples at once, and a game with more seeds
than another does not count for more.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqn_tui.atari.games import ATARI_5
from dqn_tui.render import series
from dqn_tui.render.series import Series

HUMAN_LEVEL = 75  # percent, as the DQN paper defines it
RESAMPLES = 2000
CURVE_POINTS = 40
type Scores = Mapping[str, Sequence[float]]  # by game, one for each seed
type Array = NDArray[np.float64]


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None  # 95%; None unless every game has several seeds


class Aggregate(NamedTuple):
    games: int
    human_level: int
    median: Estimate  # over games, of the mean over seeds
    interquartile_mean: Estimate  # of all runs but the lowest and highest quarters, rounded down
    mean: Estimate
    optimality_gap: Estimate  # how far the runs fall short of the human, on average


class Band(NamedTuple):
    x: Array
    middle: Array
    low: Array
    high: Array


def _samples(scores: Scores, rng: np.random.Generator) -> list[Array]:
    """Each game's weights, [1 + RESAMPLES, seeds]. A row sums to 1, and the first is the runs as they are."""
    return [
        np.vstack([np.ones(count), rng.multinomial(count, np.full(count, 1 / count), RESAMPLES)]) / count
        for count in map(len, scores.values())
    ]


def _game_means(scores: Scores, samples: Sequence[Array]) -> Array:
    """[games, samples]."""
    return np.array([weights @ seeds for weights, seeds in zip(samples, scores.values(), strict=True)])


def _pooled(scores: Scores, samples: Sequence[Array]) -> tuple[Array, Array]:
    """Every run's score in rising order, [runs], and its weight among them all, [samples, runs]."""
    runs = np.concatenate(list(scores.values()), dtype=float)
    order = runs.argsort()
    return runs[order], np.hstack(samples)[:, order] / len(scores)


def _has_intervals(*agents: Scores) -> bool:
    return all(len(seeds) > 1 for scores in agents for seeds in scores.values())


def _bounds(values: Array) -> Array:
    return np.percentile(values[1:], (2.5, 97.5), axis=0)


def _estimate(values: Array, *agents: Scores) -> Estimate:
    low, high = _bounds(values).tolist()
    return Estimate(float(values[0]), (low, high) if _has_intervals(*agents) else None)


def aggregate(normalised: Scores) -> Aggregate:
    samples = _samples(normalised, np.random.default_rng(0))
    means, (runs, weights) = _game_means(normalised, samples), _pooled(normalised, samples)
    cut = len(runs) // 4 / len(runs)
    middle = np.diff(weights.cumsum(1).clip(cut, 1 - cut), prepend=cut) / (1 - 2 * cut)
    return Aggregate(
        games=len(normalised),
        human_level=sum(bool(np.mean(seeds) >= HUMAN_LEVEL) for seeds in normalised.values()),
        median=_estimate(np.median(means, 0), normalised),
        interquartile_mean=_estimate(middle @ runs, normalised),
        mean=_estimate(weights @ runs, normalised),
        optimality_gap=_estimate(weights @ np.maximum(0, 100 - runs), normalised),
    )


def profile(normalised: Scores, thresholds: Array) -> Band:
    """The share of runs that score above each threshold. Without intervals, the band has no width."""
    runs, weights = _pooled(normalised, _samples(normalised, np.random.default_rng(0)))
    at_most = np.pad(weights.cumsum(1), ((0, 0), (1, 0)))
    above = (1 - at_most[:, np.searchsorted(runs, thresholds, "right")]).clip(0, 1)
    low, high = _bounds(above) if _has_intervals(normalised) else above[[0, 0]]
    return Band(thresholds, above[0], low, high)


def improvement(first: Scores, second: Scores) -> Estimate:
    """The chance that a run of the first agent beats one of the second, in one of the first's games.

    A tie counts as half. Only the order of scores matters, so they need not be normalised.
    """
    second, rng, chances = {game: second[game] for game in first}, np.random.default_rng(0), []
    for game, ours, theirs in zip(first, _samples(first, rng), _samples(second, rng), strict=True):
        wins = (np.sign(np.subtract.outer(first[game], second[game])) + 1) / 2
        chances.append((ours @ wins * theirs).sum(1))
    return _estimate(np.mean(chances, 0), first, second)


def atari_5(normalised: Scores) -> Estimate:
    """The median over 57 games that these five predict (Aitchison et al. 2023), in percent."""
    five = {game: normalised[game] for game in ATARI_5}
    means = _game_means(five, _samples(five, np.random.default_rng(0)))
    return _estimate(10 ** (list(ATARI_5.values()) @ np.log10(1 + means.clip(0))) - 1, five)


def band(seeds: Sequence[Series], together: bool = False) -> Band | None:
    """The mean and the extremes of some runs' curves: each as far as it goes, or while all go `together`."""
    if together:
        end = min((curve.x[-1] for curve in seeds if len(curve.x)), default=0)
        seeds = [curve.cut(0, end) for curve in seeds]
    found = series.mean_of(seeds, CURVE_POINTS)
    return Band(found.x, found.mean, found.low, found.high) if len(found.x) else None
