"""A small chart as rows of text. plotext draws the data; the axis labels and levels are laid over it."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqn_tui.render.series import Series
from dqn_tui.text import units

Role = Literal["dots", "line", "marks", "axis", "level", "alarms", "cursor"]
Cell = tuple[str, Role]
MARK = "◆"


class Chart(NamedTuple):
    dots: Series = Series()  # drawn by their extremes, so that no peak is lost
    line: Series = Series()
    marks: Series = Series()
    levels: Sequence[tuple[str, float]] = ()  # each is drawn when it is in range
    x_start: float = 0
    x_end: float = 0  # or the last point, if that is further
    from_zero: bool = False
    events: Sequence[tuple[float, Cell]] | None = None  # by x, in a row of their own under the data
    cursor: float | None = None  # the x of an upright line


def draw(chart: Chart, width: int, height: int) -> list[list[Cell]]:
    """`height` rows of runs of text, `width` wide; no rows if there is no data or no room."""
    height -= chart.events is not None
    if width < 10 or height < 1:
        return []
    dots = chart.dots.thinned(2 * width)
    line = chart.line.thinned(2 * width)
    marks = chart.marks.thinned(width * 2 // 3)
    points: dict[Role, tuple[NDArray[np.float64], NDArray[np.float64]]] = {
        "dots": (np.tile(dots.x, 2), np.concatenate([dots.low, dots.high])),
        "line": (line.x, line.mean),
        "marks": (marks.x, marks.mean),
    }
    xs, ys = (np.concatenate(axis) for axis in zip(*points.values(), strict=True))
    if not len(ys):
        return []
    low, high = float(min(ys.min(), 0) if chart.from_zero else ys.min()), float(ys.max())
    if high - low <= 1e-6 * max(abs(low), abs(high)):
        margin = abs(high) / 10 or 1
        low, high = low - margin, high + margin
    labels = {0: high, height - 1: low} if height > 1 else {}
    if height >= 7:
        grain = 10 ** math.floor(math.log10((high - low) / 4))
        middle = round((high + low) / 2 / grain) * grain
        labels[int((high - middle) / (high - low) * height)] = middle
    texts = {row: units.brief(value) for row, value in labels.items()}
    margin_width = min(width - 4, max(map(len, texts.values()), default=-1) + 1)

    # Scaled to the unit square here: plotext fails on some large and some narrow ranges.
    x_span = max(max(chart.x_end, xs.max()) - chart.x_start, 1)
    grid: list[list[Cell]] = [[(" ", "axis")] * (width - margin_width) for _ in range(height)]
    for role, (x, y) in points.items():
        # One by one: a cell has a single colour, so dots that shared it would pass for the line.
        rows = (
            _plot(role, (x - chart.x_start) / x_span, (y - low) / (high - low), width - margin_width, height)
            if len(x)
            else []
        )
        for cells, text in zip(grid, rows, strict=False):
            cells[:] = [cell if new == " " else (new, role) for cell, new in zip(cells, text, strict=True)]
    taken: set[int] = set()
    for name, value in chart.levels:
        row = min(height - 1, int((high - value) / (high - low) * height))
        if low <= value <= high and row not in taken:
            taken.add(row)
            _lay_level(grid[row], f"{name} {units.score(value)}")

    def column(x: float) -> int:
        return min(len(grid[0]) - 1, int((x - chart.x_start) / x_span * len(grid[0])))

    if chart.events is not None:
        grid.append([(" ", "axis")] * len(grid[0]))
        for place, cell in chart.events:
            grid[-1][column(place)] = cell
    if chart.cursor is not None:
        for cells in grid:
            character = cells[column(chart.cursor)][0]
            cells[column(chart.cursor)] = ("│" if character == " " else character, "cursor")
    return [
        [
            (f"{texts.get(index, ''):>{margin_width - 1}} "[:margin_width] if texts else "", "axis"),
            *_merged(cells),
        ]
        for index, cells in enumerate(grid)
    ]


def _plot(role: Role, x: NDArray[np.float64], y: NDArray[np.float64], width: int, height: int) -> list[str]:
    import plotext  # slow to import, and the first screen has no data to draw

    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(width, height)
    figure.axes(False)
    for axis in "xy":
        figure.ruler(axis).lim(-1e-4, 1 + 1e-4).ticks([]).alignment("edge")
    signal = figure.signal(x.tolist(), y.tolist(), marker=MARK if role == "marks" else "braille")
    figure.draw(signal.lines() if role == "line" else signal)
    return list(figure.build().string(colorless=True).splitlines())


def _lay_level(cells: list[Cell], label: str) -> None:
    """A dashed line behind the data, with its label where that hides the least."""
    for index, (character, _) in enumerate(cells):
        if character == " ":
            cells[index] = ("╌", "level")
    label = f" {label} "
    if len(label) <= len(cells):
        cost = np.array([{"dots": 1, "line": 20, "marks": 40}.get(role, 0) for _, role in cells])
        start = int(np.convolve(cost, np.ones(len(label)), "valid").argmin())
        cells[start : start + len(label)] = [(character, "level") for character in label]


def _merged(cells: list[Cell]) -> list[Cell]:
    """Runs of one role. Blanks join the run before them."""
    roles = itertools.accumulate(cells, lambda last, cell: (cell[0], last[1]) if cell[0] == " " else cell)
    return [
        ("".join(text for text, _ in run), role)
        for role, run in itertools.groupby(roles, lambda cell: cell[1])
    ]
