"""How many cells one GPU should run at once, found by trying one more for as long as that pays."""

from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

TRIAL_SECONDS = 30
_WORTHWHILE = 1.1  # times the total speed with one cell fewer


class Position(NamedTuple):
    """How far a cell had learned at one moment. Speeds are by the wall clock, so waits count."""

    step: int
    time: float


class Sharing:
    """Cells may be of different presets, so each is compared with its own speed before the last joined."""

    def __init__(self) -> None:
        self.limit, self._settled = 1, False
        self._before: Mapping[str, float] = {}  # speeds with one cell fewer than the limit
        self._start: Mapping[str, Position] = {}  # of this trial

    def observe(self, cells: Mapping[str, Position | None]) -> None:
        """`cells` are all those on this GPU, with None for one that is not learning."""
        now = {cell: position for cell, position in cells.items() if position}
        if self._settled or not len(now) == len(cells) == self.limit:
            self._start = {}
        elif now.keys() != self._start.keys():
            self._start = now
        elif all(now[cell].time - start.time >= TRIAL_SECONDS for cell, start in self._start.items()):
            speeds = {
                cell: (now[cell].step - start.step) / (now[cell].time - start.time)
                for cell, start in self._start.items()
            }
            self._start = {}
            if all(speeds.values()):
                self._conclude(speeds)

    def _conclude(self, speeds: Mapping[str, float]) -> None:
        kept = [speeds[cell] / self._before[cell] for cell in speeds.keys() & self._before.keys()]
        if self._before and not kept:  # those that were measured have ended, so measure again
            self.limit, self._before = self.limit - 1, {}
        elif kept and fmean(kept) * self.limit / (self.limit - 1) < _WORTHWHILE:
            self.limit, self._settled = self.limit - 1, True
        else:
            self.limit, self._before = self.limit + 1, speeds
