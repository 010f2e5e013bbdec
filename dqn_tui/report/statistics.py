"""Summaries over games and seeds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqn_tui.render.series import Series
from dqn_tui.report.gather import CURVE_POINTS

HUMAN_LEVEL = 75  # percent, as the paper defines it
RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None  # 95%; None unless every game has several seeds


class Aggregate(NamedTuple):
    games: int
    human_level: int
    median: Estimate  # over games, of the mean over seeds
    interquartile_mean: Estimate  # over all runs, with each game weighing the same


class Band(NamedTuple):
    steps: NDArray[np.float64]
    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def _median(games: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    """Each game's scores are [samples, seeds]. Gives [samples], as does the next."""
    return np.asarray(np.median([seeds.mean(1) for seeds in games], axis=0))


def _interquartile_mean(games: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    runs = np.concatenate(games, axis=1)
    weights = np.concatenate([np.full(seeds.shape[1], 1 / seeds.shape[1] / len(games)) for seeds in games])
    order = runs.argsort(1)
    shares = np.diff(weights[order].cumsum(1).clip(0.25, 0.75), prepend=0.25)
    return np.asarray(2 * (shares * np.take_along_axis(runs, order, 1)).sum(1))


def aggregate(normalised: Mapping[str, Sequence[float]]) -> Aggregate:
    """The intervals come from drawing each game's seeds again, with replacement."""
    games, rng = [np.array(seeds, float) for seeds in normalised.values()], np.random.default_rng(0)
    drawn = [rng.choice(seeds, (RESAMPLES, len(seeds))) for seeds in games]
    estimates = []
    for statistic in (_median, _interquartile_mean):
        low, high = np.percentile(statistic(drawn), (2.5, 97.5)).tolist()
        value = float(statistic([seeds[None] for seeds in games])[0])
        estimates.append(Estimate(value, (low, high) if min(map(len, games)) > 1 else None))
    return Aggregate(len(games), sum(bool(seeds.mean() >= HUMAN_LEVEL) for seeds in games), *estimates)


def band(seeds: Sequence[Series]) -> Band | None:
    """The mean and the extremes of some runs' curves, each as far as it goes."""
    if not (seeds := [curve for curve in seeds if len(curve.x)]):
        return None
    steps = np.linspace(min(curve.x[0] for curve in seeds), max(curve.x[-1] for curve in seeds), CURVE_POINTS)
    slack = steps[-1] / CURVE_POINTS
    values = np.ma.masked_array(
        [np.interp(steps, curve.x, curve.mean) for curve in seeds],
        [steps > curve.x[-1] + slack for curve in seeds],
    )
    return Band(steps, *(np.asarray(part) for part in (values.mean(0), values.min(0), values.max(0))))
