"""A series of any length in bounded space, so that drawing a long run costs no more than a short one."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from dqn_tui.render.symbols import SPARKS as SPARKS

type Floats = NDArray[np.float64]
_KEPT = 1024
_NONE = np.zeros(0)


class Series(msgspec.Struct, frozen=True, eq=False):
    """Points in order of x. Each may stand for several, and keeps their mean and their extremes."""

    x: NDArray[np.float64] = _NONE
    mean: NDArray[np.float64] = _NONE
    low: NDArray[np.float64] = _NONE
    high: NDArray[np.float64] = _NONE
    weight: NDArray[np.float64] = _NONE

    def extended(self, x: ArrayLike, y: ArrayLike) -> Series:
        """With more points at the end. Those that are missing or not finite are left out."""
        xs, ys = np.asarray(x, float), np.asarray(y, float)
        xs, ys = xs[np.isfinite(ys)], ys[np.isfinite(ys)]
        if not len(xs):
            return self
        columns = zip(msgspec.structs.astuple(self), (xs, ys, ys, ys, np.ones(len(ys))), strict=True)
        longer = Series(*map(np.concatenate, columns))
        return longer.thinned(_KEPT) if len(longer.x) > 2 * _KEPT else longer

    def thinned(self, count: int) -> Series:
        """At most `count` points, each standing for an equal stretch of x."""
        if len(self.x) <= count:
            return self
        x = np.maximum.accumulate(self.x)
        starts = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], count, endpoint=False)))
        weight = np.add.reduceat(self.weight, starts)
        return Series(
            np.add.reduceat(x * self.weight, starts) / weight,
            np.add.reduceat(self.mean * self.weight, starts) / weight,
            np.minimum.reduceat(self.low, starts),
            np.maximum.reduceat(self.high, starts),
            weight,
        )

    def within(self, start: float, end: float) -> Series:
        """The points from `start` to `end`."""
        kept = (start <= self.x) & (self.x <= end)
        return Series(*(column[kept] for column in msgspec.structs.astuple(self)))

    def cut(self, start: float, end: float) -> Series:
        """The line through the points, from `start` to `end`. Where it goes further, it gets a new end."""
        if not len(self.x) or (start <= self.x[0] and self.x[-1] <= end):
            return self
        if end < self.x[0] or self.x[-1] < start:
            return Series()
        x = np.unique(self.x.clip(start, end))
        return Series(x, *(np.interp(x, self.x, y) for y in (self.mean, self.low, self.high, self.weight)))


def mean_of(seeds: Sequence[Series], count: int) -> Series:
    """Their mean at up to `count` places, each as far as it goes. `low` and `high` are the extreme seeds',
    and `weight` is how many there are."""
    if not (seeds := [seed for seed in seeds if len(seed.x)]):
        return Series()
    x = np.unique(np.concatenate([seed.x for seed in seeds]))
    if len(x) > count:
        x = x[np.linspace(0, len(x) - 1, count).round().astype(int)]
    # Seeds' rows fall at slightly different steps, which must not leave one alone at either end.
    slacks = [np.ptp(seed.x) / len(seed.x) for seed in seeds]
    there = np.array([(s.x[0] - d <= x) & (x <= s.x[-1] + d) for s, d in zip(seeds, slacks, strict=True)])
    y = np.array([np.interp(x, seed.x, seed.mean) for seed in seeds])
    low, high = y.min(0, where=there, initial=np.inf), y.max(0, where=there, initial=-np.inf)
    return Series(x, y.mean(0, where=there), low, high, there.sum(0, float))


def shares(values: Sequence[float]) -> list[float]:
    """Where each stands between the lowest and the highest. Q-values differ by only a few percent."""
    low, span = min(values), max(values) - min(values)
    return [(value - low) / span if 0 < span < math.inf and math.isfinite(value) else 0 for value in values]


def sparks(values: Sequence[float]) -> str:
    return "".join(SPARKS[round(share * (len(SPARKS) - 1))] for share in shares(values))
