"""What a large chart shows: one metric of some runs, as a lens sees it."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dqn_tui.atari import published
from dqn_tui.render import axes, chart, series
from dqn_tui.render.chart import BAND, Backdrop, Chart, Overlay
from dqn_tui.render.series import Series
from dqn_tui.render.trace import Trace
from dqn_tui.runs.lineage import Origin
from dqn_tui.text import units
from dqn_tui.ui.lens import Lens

_MOST_BANDS = 3  # of more lines than this, only the chosen one has its band


class Seeds(NamedTuple):
    """One line: a run, or the mean of the seeds of one set-up."""

    traces: tuple[Trace, ...]
    fork: Origin | None = None
    tag: str = ""  # a line without one is alone on its chart
    colour: int = 0


class Subject(NamedTuple):
    title: str
    lines: tuple[Seeds, ...]
    games: Trace | None = None  # these four go with scores
    evaluations: Trace | None = None
    reference: published.Curve | None = None
    levels: tuple[tuple[str, float], ...] = ()

    @property
    def traces(self) -> list[Trace]:
        every = (*(trace for line in self.lines for trace in line.traces), self.evaluations)
        return [trace for trace in every if trace]


class Reading(NamedTuple):
    """A line's value at one place. It is the mean of `points` values, or of as many seeds."""

    mean: float
    low: float
    high: float
    points: int

    @property
    def spread(self) -> str:
        return f"{figure(self.low)} to {figure(self.high)}"


def figure(value: float) -> str:
    """Four digits, or as many as a whole number has."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0:.4g}"


def _series(curve: published.Curve) -> Series:
    steps, mean, low, high = np.array([curve.steps, curve.mean, curve.low, curve.high])
    return Series(steps, mean, low, high, np.ones(len(steps)))


def backdrop(curve: published.Curve | None, step: float) -> Backdrop | None:
    """For a chart that ends at `step`. Where the curve cannot be seen, its score there is given in words."""
    if not curve:
        return None
    names = [curve.label, f"{curve.agent}, {curve.protocol}", f"{curve.agent.split()[-1]}, {curve.protocol}"]
    step = max(curve.steps[0], min(curve.steps[-1], step))
    score = f"{units.score(float(np.interp(step, curve.steps, curve.mean)))} at {units.count(step)}"
    sample = BAND if curve.low != curve.high else "⠒"
    return Backdrop(
        _series(curve), [f"{sample} {name}" for name in names], [f"{name}: {score}" for name in names]
    )


@functools.lru_cache(1)  # so that moving the cursor costs little
def _drawn(
    lines: tuple[Seeds, ...], axis: axes.Axis, start: float, end: float, count: int, smoothing: float
) -> list[Series]:
    stretches = [[trace.stretch(axis, start, end, count, smoothing) for trace in s.traces] for s in lines]
    return [seeds[0] if len(seeds) == 1 else series.mean_of(seeds, count) for seeds in stretches]


def _read(line: Series, x: float, within: float) -> Reading | None:
    """Of the point that is drawn at `x`, or else of the line between two."""
    near = line.within(x - within, x + within)
    if not len((there := near if len(near.x) else line.cut(x, x)).x):
        return None
    n = np.abs(there.x - x).argmin()
    return Reading(float(there.mean[n]), float(there.low[n]), float(there.high[n]), int(there.weight[n]))


class Plot:
    def __init__(self, subject: Subject, lens: Lens, width: int) -> None:
        self.subject, self.lens, self._count = subject, lens, 2 * max(1, width)
        self.start, self.end = lens.window(subject.traces)
        self.cursor = lens.cursor_in(subject.traces)
        self.smoothing = lens.smoothing * (self.end - self.start)
        self._lines = _drawn(subject.lines, lens.axis, self.start, self.end, self._count, self.smoothing)

    def _stretch(self, trace: Trace | None) -> Series:
        return trace.stretch(self.lens.axis, self.start, self.end, self._count) if trace else Series()

    def length(self, x: float) -> str:
        return f"{units.count(x)} steps" if self.lens.axis == "steps" else units.duration(x)

    def chart(self, chosen: int = 0) -> Chart:
        subject, by_steps = self.subject, self.lens.axis == "steps"
        forks: list[tuple[float, chart.Role]] = [
            (fork.step if by_steps else fork.seconds, colour if tag else "level")
            for _, fork, tag, colour in subject.lines
            if fork and fork.step
        ]
        frame = Chart(
            marks=self._stretch(subject.evaluations),
            levels=subject.levels,
            x_start=self.start,
            x_end=self.end,
            cursor=self.cursor,
            backdrop=backdrop(subject.reference, self.end) if by_steps else None,
            forks=forks,
            log=self.lens.log,
            axis=self.lens.axis,
        )
        if len(subject.lines) == 1 and not subject.lines[0].tag:
            dots = self._stretch(subject.games) if subject.games else self._lines[0]
            return frame._replace(line=self._lines[0], dots=Series() if self.smoothing else dots)
        few = sum(len(line.traces) > 1 for line in subject.lines) <= _MOST_BANDS
        overlays = [
            Overlay(drawn, line.tag, line.colour, len(line.traces) > 1 and (few or n == chosen))
            for n, (line, drawn) in enumerate(zip(subject.lines, self._lines, strict=True))
        ]
        return frame._replace(overlays=overlays[:chosen] + overlays[chosen + 1 :] + overlays[chosen:][:1])

    def readings(self) -> list[Reading | None]:
        """Each line's at the cursor, or without one, its newest."""
        if self.cursor is None:
            return [self._newest(line.traces) for line in self.subject.lines]
        return [_read(line, self.cursor, self._column) for line in self._lines]

    @property
    def _column(self) -> float:
        return 2 * (self.end - self.start) / self._count

    def _newest(self, traces: Sequence[Trace]) -> Reading | None:
        lasts = [
            float(trace.values[np.searchsorted(x, x[-1] - self.smoothing / 2) :].mean())
            if self.smoothing
            else float(trace.values[-1])
            for trace in traces
            if len(x := trace.along(self.lens.axis))
        ]
        return Reading(sum(lasts) / len(lasts), min(lasts), max(lasts), len(lasts)) if lasts else None

    def place(self) -> str:
        """Where the readings are from."""
        if self.cursor is None:
            return "newest"
        return f"step {self.cursor:,.0f}" if self.lens.axis == "steps" else f"at {axes.clock(self.cursor)}"

    def remarks(self, reading: Reading) -> list[str]:
        """What else there is at the cursor of a chart of one run."""
        subject, x, remarks = self.subject, self.cursor or self.end, []
        if subject.games:
            if self.cursor is None:
                remarks.append(f"last game {figure(subject.games.values[-1])}")
            elif games := _read(
                self._stretch(subject.games).within(x - self._column, x + self._column), x, x
            ):
                remarks.append(f"games {games.spread}" if games.points > 1 else f"game {figure(games.mean)}")
        elif reading.points > 1:
            remarks.append(f"mean of {reading.points:,}" + ("" if self.smoothing else f", {reading.spread}"))
        near = self._stretch(subject.evaluations).within(x - self._column, x + self._column)
        if evaluation := _read(near, x, self._column):
            remarks.append(f"{chart.MARK} {figure(evaluation.mean)}")
        return remarks

    def reference_remark(self) -> list[str]:
        curve = self.subject.reference if self.lens.axis == "steps" else None
        there = curve and _read(_series(curve), self.cursor or self.end, 0)
        return [f"{curve.agent} {figure(there.mean)}"] if curve and there else []
