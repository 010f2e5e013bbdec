"""How a large chart is being looked at, and the keys that change that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dqn_tui.render.axes import Axis
from dqn_tui.render.trace import Trace

KEYS = (
    ("← →", "move the cursor; page up, page down, home and end go further"),
    ("+ - 0", "zoom in at the cursor, zoom out, or show it all"),
    ("] [", "smooth more, or less"),
    ("l", "a log scale, or a linear one"),
    ("t", "time of training on the axis, or steps"),
)
_SMOOTHING = (0, 0.02, 0.05, 0.1, 0.2)  # of the stretch that is on show
_LEAST_SPAN = 10  # steps or seconds
_MOVES = {"left": -1, "right": 1, "shift+left": -10, "shift+right": 10, "pageup": -10, "pagedown": 10}


def extent(traces: Sequence[Trace], axis: Axis) -> float:
    return max([1, *(float(trace.along(axis)[-1]) for trace in traces if len(trace.values))])


class Lens(NamedTuple):
    axis: Axis = "steps"
    span: float | None = None  # of the axis; None for all of it
    end: float | None = None  # None follows the newest point
    cursor: float | None = None  # likewise
    smoothing: float = 0
    log: bool = False

    def window(self, traces: Sequence[Trace]) -> tuple[float, float]:
        whole = extent(traces, self.axis)
        span = min(whole, self.span or whole)
        end = whole if self.end is None else max(span, min(whole, self.end))
        return end - span, end

    def pressed(self, key: str, traces: Sequence[Trace], columns: int) -> Lens | None:
        """After a key, on a chart of these traces that is so many columns wide. None if it is not ours."""
        traces = [trace for trace in traces if len(trace.values)]
        start, end = self.window(traces)
        match key:
            case _ if key in _MOVES:
                return self._moved(_MOVES[key] * (end - start) / max(1, columns), traces)
            case "home":
                return self._at(min((float(t.along(self.axis)[0]) for t in traces), default=0), traces)
            case "end":
                return self._replace(cursor=None, end=None)
            case "plus" | "equals_sign":
                return self._zoomed(max(_LEAST_SPAN, (end - start) / 2), traces)
            case "minus" | "underscore":
                return self._zoomed((end - start) * 2, traces)
            case "0":
                return self._replace(span=None, end=None)
            case "right_square_bracket" | "left_square_bracket":
                level = _SMOOTHING.index(self.smoothing) + (1 if key.startswith("right") else -1)
                return self._replace(smoothing=_SMOOTHING[max(0, min(len(_SMOOTHING) - 1, level))])
            case "l":
                return self._replace(log=not self.log)
            case "t":
                return self._on_other_axis(traces)
        return None

    def cursor_in(self, traces: Sequence[Trace]) -> float | None:
        """The cursor, which may have been left beyond the end of another metric."""
        start, end = self.window(traces)
        return None if self.cursor is None else max(start, min(end, self.cursor))

    def _moved(self, distance: float, traces: Sequence[Trace]) -> Lens:
        """To the first point that is at least that far, so that the cursor never stands between two."""
        here = self.cursor_in(traces)
        goal = (self.window(traces)[1] if here is None else here) + distance
        places = [trace.along(self.axis) for trace in traces]
        if distance < 0:
            found = [x[n - 1] for x in places if (n := np.searchsorted(x, goal, "right"))]
            return self._at(float(max(found, default=min((x[0] for x in places), default=0))), traces)
        found = [x[n] for x in places if (n := np.searchsorted(x, goal)) < len(x)]
        return self._at(float(min(found)), traces) if found else self._replace(cursor=None, end=None)

    def _at(self, cursor: float, traces: Sequence[Trace]) -> Lens:
        """A cursor that leaves the window takes it along."""
        start, end = self.window(traces)
        return self._replace(cursor=cursor, end=end if start <= cursor <= end else cursor + (end - start) / 2)

    def _zoomed(self, span: float, traces: Sequence[Trace]) -> Lens:
        if span >= extent(traces, self.axis):
            return self._replace(span=None, end=None)
        if (cursor := self.cursor_in(traces)) is None:
            return self._replace(span=span)
        start, end = self.window(traces)
        return self._replace(span=span, end=cursor + span * (end - cursor) / (end - start))

    def _on_other_axis(self, traces: Sequence[Trace]) -> Lens:
        """The same stretch of the longest run."""
        axis: Axis = "time" if self.axis == "steps" else "steps"
        if not traces:
            return Lens(axis, smoothing=self.smoothing, log=self.log)
        longest = max(traces, key=lambda trace: trace.along(self.axis)[-1])
        old, new = (np.append(0, longest.along(each)) for each in (self.axis, axis))
        start, end, cursor = np.interp([*self.window(traces), self.cursor or 0], old, new).tolist()
        return self._replace(
            axis=axis,
            span=self.span and max(_LEAST_SPAN, end - start),
            end=self.end and end,
            cursor=self.cursor and cursor,
        )
