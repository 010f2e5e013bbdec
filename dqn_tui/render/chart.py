"""A chart as rows of text. plotext draws the data; the labels, bands and levels are laid over it."""

import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqn_tui.render import axes, braille
from dqn_tui.render.series import Floats, Series
from dqn_tui.render.symbols import MARK as MARK
from dqn_tui.text import units

# A number is the colour of an overlay, and `shade` of that is its band's.
Role = Literal["dots", "line", "marks", "axis", "level", "alarms", "cursor", "behind"] | int
Cell = tuple[str, Role]
BAND, FORK = "░", "┊"
COLOUR_COUNT = 10  # that overlays can have
PLAIN = str.maketrans(BAND + FORK, "/!")
_WORTH: dict[Role, int] = {"axis": 0, "behind": 1, "dots": 2, "level": 30, "marks": 80}  # to keep in sight
_LINE_WORTH = 40


def shade(colour: int) -> int:
    return -1 - colour


class Overlay(NamedTuple):
    """One of several lines. Its tag is written at its end, for those who cannot see its colour."""

    series: Series
    tag: str
    colour: int
    band: bool = False  # from its low to its high


class Backdrop(NamedTuple):
    """A curve to hold the others against. It may take half of the height, and is cut off beyond that."""

    series: Series
    legend: Sequence[str]  # the first that fits is written, in a row of its own
    unseen: Sequence[str]  # likewise, if the end of the curve is out of sight


class Chart(NamedTuple):
    dots: Series = Series()  # drawn by their extremes, so that no peak is lost
    line: Series = Series()
    marks: Series = Series()
    levels: Sequence[tuple[str, float]] = ()  # each is drawn when it is in range
    x_start: float = 0
    x_end: float = 0  # or, without an `axis`, the last point if that is further
    from_zero: bool = False
    events: Sequence[tuple[float, Cell]] | None = None  # by x, in a row of their own under the data
    cursor: float | None = None  # the x of an upright line
    overlays: Sequence[Overlay] = ()  # the last is on top
    backdrop: Backdrop | None = None
    forks: Sequence[tuple[float, Role]] = ()  # by x
    log: bool = False
    axis: axes.Axis | None = None  # is written in a last row


def draw(chart: Chart, width: int, height: int) -> list[list[Cell]]:
    """`height` rows of runs of text, `width` wide; no rows if there is no data or no room."""
    backdrop = chart.backdrop if height > 3 else None
    height -= sum(row is not None for row in (backdrop, chart.events, chart.axis))
    every = [chart.dots, chart.line, chart.marks, *(overlay.series for overlay in chart.overlays)]
    ends = [float(series.x.max()) for series in every if len(series.x)]
    if width < 10 or height < 1 or not ends:
        return []
    start = chart.x_start
    end = max(start + 1, chart.x_end, *([] if chart.axis else ends))
    dots = chart.dots.thinned(2 * width).within(start, end)
    line = chart.line.thinned(2 * width).cut(start, end)
    marks = chart.marks.thinned(width * 2 // 3).within(start, end)
    overlays = [overlay._replace(series=overlay.series.cut(start, end)) for overlay in chart.overlays]
    values = [dots.low, dots.high, line.mean, marks.mean]
    for series, _, _, band in overlays:
        values += [series.low, series.high] if band else [series.mean]
    if not len(own := np.concatenate(values)):
        return []
    behind = backdrop.series.cut(start, end) if backdrop else Series()
    scale = _scale(np.append(own, 0) if chart.from_zero else own, behind, chart.log)
    labels = scale.labels(height)
    margin = min(width - 4, max(map(len, labels.values()), default=-1) + 1)

    grid = _Grid(start, end, scale, width - margin, height)
    grid.dots(dots)
    if (behind.low < behind.high).any():
        grid.band(behind, "behind")
    else:
        grid.line(behind, "behind")
    for overlay in overlays:
        if overlay.band:
            grid.band(overlay.series, shade(overlay.colour))
    for x, role in chart.forks:
        grid.upright(x, FORK, role)
    # One by one: a cell has a single colour, so dots that shared it would pass for the line.
    if (dots.weight == 1).all():  # single games are worth more than the backdrop, but not their extremes
        grid.dots(dots)
    grid.line(line, "line")
    for overlay in overlays:
        grid.line(overlay.series.thinned(grid.width), overlay.colour)  # plotext's time goes by the point
    grid.marks(marks)
    grid.levels(chart.levels)
    for x, role in chart.forks:
        grid.name_upright(x, "fork", role)
    grid.tags(overlays)
    if chart.events is not None:
        grid.add_events(chart.events)
    if chart.cursor is not None:
        grid.cursor(chart.cursor)
    rows = grid.rows() + ([[(axes.ticks(chart.axis, start, end, grid.width), "axis")]] if chart.axis else [])
    legend: list[list[Cell]] = []
    if backdrop:
        seen = len(behind.x) and behind.low[-1] <= scale.high and behind.high[-1] >= scale.low
        fitting = (text for text in (backdrop.legend if seen else backdrop.unseen) if len(text) < width)
        legend = [[(f" {next(fitting, '')}".ljust(width), "behind")]]
    return legend + [
        [(f"{labels.get(index, ''):>{margin - 1}} "[:margin] if labels else "", "axis"), *row]
        for index, row in enumerate(rows)
    ]


def _scale(own: Floats, behind: Series, log: bool) -> axes.Scale:
    """Room for all of `own`, and for as much of `behind` as leaves that half of the height."""
    scale, others = axes.Scale.around(own, log), np.concatenate([behind.low, behind.high])
    if not len(others):
        return scale
    if own.min() == own.max():  # a flat line has no shape to lose
        return axes.Scale.around(np.concatenate([own, others]), log)
    shares = scale.shares(others)
    above = min(1, max(0, shares.max() - 1))
    near = others[(shares <= 1 + above + 1e-9) & (shares >= above - 1)]
    return axes.Scale.around(np.concatenate([own, near]), log)


class _Grid:
    """The cells of a chart. What is drawn later covers what was there."""

    def __init__(self, start: float, end: float, scale: axes.Scale, width: int, height: int) -> None:
        self._start, self._end, self._scale, self.width, self._height = start, end, scale, width, height
        self._text = np.full((height, width), " ")
        self._roles = np.full((height, width), "axis", object)

    def _across(self, x: Floats) -> Floats:
        return (x - self._start) / (self._end - self._start)

    def _column(self, x: float) -> int:
        return int(braille.place(self._across(np.array([x])), self.width)[0])

    def _put(self, where: object, text: NDArray[np.str_] | list[str] | str, role: Role) -> None:
        self._text[where], self._roles[where] = text, role  # type: ignore[call-overload]

    def _cover(self, cells: NDArray[np.str_], role: Role) -> None:
        drawn = cells.view(np.uint32).nonzero()
        self._put(drawn, cells[drawn], role)

    def dots(self, series: Series) -> None:
        x, y = self._across(np.tile(series.x, 2)), self._scale.shares([*series.low, *series.high])
        self._cover(braille.points(x, y, self.width, self._height), "dots")

    def line(self, series: Series, role: Role) -> None:
        x, y = self._across(series.x), self._scale.shares(series.mean)
        self._cover(braille.line(x, y, self.width, self._height), role)

    def marks(self, series: Series) -> None:
        for x, y in zip(series.x, series.mean, strict=True):
            self._put((self._scale.row(y, self._height), self._column(x)), MARK, "marks")

    def band(self, series: Series, role: Role) -> None:
        if not len(series.x):
            return
        columns = np.arange(self._column(series.x[0]), self._column(series.x[-1]) + 1)
        top, bottom = (
            np.interp(columns + 0.5, self._across(series.x) * self.width, 1 - self._scale.shares(edge))
            * self._height
            for edge in (series.high, series.low)
        )
        rows = np.arange(self._height)[:, None]
        middle = np.minimum((top + bottom) / 2, np.where(top <= self._height, self._height - 1, np.inf))
        row, column = ((top <= rows + 0.5) & (rows + 0.5 <= bottom) | (rows == middle // 1)).nonzero()
        self._put((row, columns[column]), BAND, role)

    def upright(self, x: float, character: str, role: Role) -> None:
        if self._start <= x <= self._end:
            self._put((slice(None), self._column(x)), character, role)

    def name_upright(self, x: float, name: str, role: Role) -> None:
        column = self._column(x)
        left = column + 1 if column + len(name) < self.width else column - len(name)
        if self._start <= x <= self._end and left >= 0:
            columns = slice(left, left + len(name))
            self._put((self._worth((slice(None), columns)).sum(1).argmin(), columns), list(name), role)

    def _worth(self, where: object) -> NDArray[np.int64]:
        roles = self._roles[where].tolist()  # type: ignore[call-overload]
        return np.array([[_WORTH.get(role, _LINE_WORTH) for role in row] for row in roles])

    def levels(self, levels: Sequence[tuple[str, float]]) -> None:
        """Dashed lines behind the data, labelled where that hides the least. A row takes only the first."""
        seen = [(name, value) for name, value in levels if self._scale.low <= value <= self._scale.high]
        for row, (name, value) in {self._scale.row(v, self._height): (n, v) for n, v in seen[::-1]}.items():
            self._put((row, self._text[row] == " "), "╌", "level")
            if len(label := f" {name} {units.score(value)} ") <= self.width:
                left = int(np.convolve(self._worth([row])[0], np.ones(len(label)), "valid").argmin())
                self._put((row, slice(left, left + len(label))), list(label), "level")

    def tags(self, overlays: Sequence[Overlay]) -> None:
        """Each as near to the end of its line as the others leave room for."""
        taken: set[tuple[int, int]] = set()
        for series, tag, colour, _ in reversed(overlays):
            rows = braille.place(1 - self._scale.shares(series.mean), self._height).tolist()
            columns = braille.place(self._across(series.x), self.width).tolist()
            for row, column in zip(rows[::-1], columns[::-1], strict=True):
                if not taken & {(row, column - 1), (row, column), (row, column + 1)}:
                    taken.add((row, column))
                    self._put((row, column), tag, colour)
                    break

    def add_events(self, events: Sequence[tuple[float, Cell]]) -> None:
        self._text = np.vstack([self._text, np.full(self.width, " ")])
        self._roles = np.vstack([self._roles, np.full(self.width, "axis", object)])
        for x, cell in events:
            self._put((-1, self._column(x)), *cell)

    def cursor(self, x: float) -> None:
        column = self._column(x)
        text = self._text[:, column]
        self._put((slice(None), column), np.where((text == " ") | (text == BAND), "│", text), "cursor")

    def rows(self) -> list[list[Cell]]:
        """Runs of one role. Blanks join the run before them."""
        columns = np.arange(self.width)
        leaders = np.maximum.accumulate(np.where(self._text == " ", 0, columns), axis=1)
        rows = []
        for text, roles in zip(self._text.tolist(), np.take_along_axis(self._roles, leaders, 1), strict=True):
            edges = [0, *((roles[1:] != roles[:-1]).nonzero()[0] + 1).tolist(), self.width]
            rows.append([("".join(text[a:b]), roles[a]) for a, b in itertools.pairwise(edges)])
        return rows
