"""How many cells one GPU should run at once, found by trying one more for as long as that pays."""

from collections.abc import Mapping
from statistics import fmean

SETTLE_SECONDS = 15  # a run's speed is the mean of its last ten seconds
_WORTHWHILE = 1.1  # times the total speed with one cell fewer


class Sharing:
    """Cells may be of different presets, so each is compared with its own speed before the last joined."""

    def __init__(self) -> None:
        self.limit, self._settled = 1, False
        self._before: Mapping[str, float] = {}
        self._steady_cells: set[str] = set()
        self._steady_since = 0.0

    def observe(self, speeds: Mapping[str, float], now: float) -> None:
        """`speeds` has each cell on this GPU, with 0 for one that is not learning."""
        steady = set(speeds) if len(speeds) == self.limit and all(speeds.values()) else set()
        if steady != self._steady_cells:
            self._steady_cells, self._steady_since = steady, now
        if self._settled or not steady or now - self._steady_since < SETTLE_SECONDS:
            return
        kept = [speeds[cell] / self._before[cell] for cell in steady & self._before.keys()]
        if self._before and not kept:  # those that were measured have ended, so measure again
            self.limit, self._before = self.limit - 1, {}
        elif kept and fmean(kept) * self.limit / (self.limit - 1) < _WORTHWHILE:
            self.limit, self._settled = self.limit - 1, True
        else:
            self.limit, self._before = self.limit + 1, speeds
