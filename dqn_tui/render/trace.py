"""Every point of one metric of one run, and any stretch of that at a chart's resolution."""

import msgspec
import numpy as np

from dqn_tui.render.axes import Axis
from dqn_tui.render.series import Floats, Series

_NONE = np.zeros(0)


class Trace(msgspec.Struct, frozen=True, eq=False):
    """Finite values, in order of their steps."""

    steps: Floats = _NONE
    seconds: Floats = _NONE
    values: Floats = _NONE

    def along(self, axis: Axis) -> Floats:
        return self.steps if axis == "steps" else self.seconds

    def stretch(self, axis: Axis, start: float, end: float, count: int, smoothing: float = 0) -> Series:
        """The points from `start` to `end`, and one beyond each. Of more than `count`, neighbours are merged.

        With `smoothing`, each mean is of all the points in that length of the axis, centred on it.
        """
        x, y = self.along(axis), self.values
        first, last = int(np.searchsorted(x, start)), int(np.searchsorted(x, end, "right"))
        before, after = max(0, first - 1), min(len(x), last + 1)
        if before >= after:
            return Series()
        if last - first <= count:
            edges = np.arange(before, after + 1)
        else:
            inner = np.searchsorted(x, np.linspace(start, end, count, endpoint=False))
            edges = np.unique([before, *inner.tolist(), last, after])
        part, starts, weight = y[before:after], edges[:-1] - before, np.diff(edges).astype(float)
        places, mean = (x[edges[:-1]] + x[edges[1:] - 1]) / 2, np.add.reduceat(part, starts) / weight
        if smoothing:
            low = np.minimum(np.searchsorted(x, places - smoothing / 2), edges[:-1])
            high = np.maximum(np.searchsorted(x, places + smoothing / 2, "right"), edges[1:])
            mean, weight = _means(y, low, high), (high - low).astype(float)
        return Series(
            places, mean, np.minimum.reduceat(part, starts), np.maximum.reduceat(part, starts), weight
        )


def _means(y: Floats, starts: np.ndarray, ends: np.ndarray) -> Floats:
    """Of each `y[start:end]`. A running total would do, but after one huge value it loses the small ones."""
    cuts = np.unique([*starts.tolist(), *ends.tolist()])
    sums = np.append(np.add.reduceat(y[: cuts[-1]], cuts[:-1]), 0)
    pairs = np.searchsorted(cuts, np.stack([starts, ends], 1).ravel())
    return np.asarray(np.add.reduceat(sums, pairs)[::2] / (ends - starts))
