"""A series of any length in bounded space, so that drawing a long run costs no more than a short one."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

SPARKS = "▁▂▃▄▅▆▇█"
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


def shares(values: Sequence[float]) -> list[float]:
    """Where each stands between the lowest and the highest. Q-values differ by only a few percent."""
    low, span = min(values), max(values) - min(values)
    return [(value - low) / span if 0 < span < math.inf and math.isfinite(value) else 0 for value in values]


def sparks(values: Sequence[float]) -> str:
    return "".join(SPARKS[round(share * (len(SPARKS) - 1))] for share in shares(values))
