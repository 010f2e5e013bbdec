"""The plots of the explanation. Each fills the width and the height that it is given, or less."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray
from rich.segment import Segment
from rich.style import Style

from dqn_tui.render import series
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line
from dqn_tui.ui.slides.pen import Pen

MARKED = look.AMBER + look.STRONG
_LEAST_BAR = 3


class Bars(msgspec.Struct, frozen=True):
    """A row for each name: a bar, and words. Without room for all, the lowest values are left out."""

    names: Sequence[str]
    values: Sequence[float]
    words: Sequence[str]
    marked: int | None = None
    from_zero: bool = False  # and not from the lowest value
    heading: str = ""  # of the words

    def __call__(self, pen: Pen, width: int, height: int) -> list[Line]:
        count, room = len(self.names), height - bool(self.heading)
        ranked = sorted(range(count), key=lambda index: (index != self.marked, -self.values[index]))
        shown = sorted(ranked if count <= room else ranked[: room - 1])
        names, words = ([pen.spell(each) for each in texts] for texts in (self.names, self.words))
        name_width, word_width = max(map(len, names)), max(map(len, words))
        name_width = min(name_width, width - word_width - 4)
        bar_width = width - name_width - word_width - 5
        shares = series.shares([*self.values, *([0] if self.from_zero else [])])
        lines: list[Line] = [[Segment(f"{self.heading} ".rjust(width), look.QUIET)]] if self.heading else []
        for index in shown:
            marked, filled = index == self.marked, round(shares[index] * bar_width)
            filled = max(filled, int(bool(self.values[index]) or not self.from_zero))
            bar = (("#" if pen.plain else "━") * filled).ljust(bar_width) if bar_width >= _LEAST_BAR else ""
            name = f" {'>' if marked else ' '}{names[index][:name_width]:{name_width}} "
            lines += [[]] if lines and 2 * count <= room else []
            lines.append(
                [
                    Segment(name, MARKED if marked else look.TEXT),
                    Segment(bar.ljust(bar_width), MARKED if marked else look.BLUE),
                    Segment(
                        words[index].rjust(word_width + (bar_width >= 0)), MARKED if marked else look.TEXT
                    ),
                ]
            )
        left_out = count - len(shown)
        return lines + ([[Segment(f"  and {left_out} lower", look.QUIET)]] if left_out else [])


class Columns(msgspec.Struct, frozen=True):
    """Values from left to right, up or down from zero. Those that share a cell show as their largest."""

    values: ArrayLike
    ends: tuple[str, str] = ("", "")  # of the x axis
    marked: int | None = None
    heading: str = ""
    levels: Sequence[float] = ()  # are drawn as dashed lines, if the values come near
    span: Sequence[float] = ()  # values that the y axis is to cover too
    least_margin: int = 0  # for the y axis, so that two plots line up
    style: Style = look.BLUE
    style_below: Style = look.BLUE

    def __call__(self, pen: Pen, width: int, height: int) -> list[Line]:
        values = np.nan_to_num(np.asarray(self.values, float), posinf=0, neginf=0)
        levels = [level for level in self.levels if abs(level) <= 2 * np.abs(values).max()]
        covered = np.concatenate([values, levels, self.span, [0]])
        low, high = float(covered.min()), float(covered.max() if covered.any() else 1)
        rows = max(2, height - 1 - bool(self.heading))
        above = min(max(round(rows * high / (high - low)), int(high > 0)), rows - int(low < 0))
        unit = max(high / max(1, above), -low / max(1, rows - above))  # of one row

        def row_of(value: float) -> int:
            """That in which its column ends."""
            return (
                above - math.ceil(value / unit - 1e-9)
                if value > 0
                else above - 1 + math.ceil(-value / unit - 1e-9)
            )

        ticks = {row_of(value): units.brief(value) for value in (0, high, low, *levels) if above or value}
        margin = max(self.least_margin, max(map(len, ticks.values())) + 2)
        indices = self._indices(values, width - margin - 1)
        lines: list[Line] = [[Segment(" " + pen.spell(self.heading), self.style)]] if self.heading else []
        for y in range(rows):
            blank = ("-" if pen.plain else "╌") if y in map(row_of, levels) else " "
            line = [Segment(ticks.get(y, "").rjust(margin - 1) + " ", look.QUIET)]
            for index in indices:
                size = values[index] / unit if index >= 0 else 0
                glyph = (
                    _rising(size - (above - 1 - y), pen) if y < above else _hanging(-size - (y - above), pen)
                )
                style = MARKED if index == self.marked else self.style if size >= 0 else self.style_below
                floor = ("_" if pen.plain else "▁") if y == above - 1 else blank
                line.append(Segment(glyph, style) if glyph else Segment(floor, look.BORDER))
            lines.append(list(Segment.simplify(line)))
        return [*lines, [Segment(" " * margin, look.TEXT), *self._axis(pen, indices)]]

    def _indices(self, values: NDArray[np.float64], room: int) -> list[int]:
        """The value that each cell shows, or -1 for a gap."""
        if len(values) > room:
            groups = np.split(np.arange(len(values)), np.arange(1, room) * len(values) // room)
            sizes = np.where(np.arange(len(values)) == self.marked, np.inf, np.abs(values))
            return [int(group[sizes[group].argmax()]) for group in groups]
        each = room // len(values)
        return [
            index for i in range(len(values)) for index in (*[i] * (each - (each > 1)), *[-1] * (each > 1))
        ]

    def _axis(self, pen: Pen, indices: list[int]) -> Line:
        left, right = map(pen.spell, self.ends)
        text = left + right.rjust(len(indices) - len(left))
        if self.marked not in indices:
            return [Segment(text, look.QUIET)]
        x = indices.index(self.marked)
        before, after = text[:x], text[x + 1 :]
        if x <= len(left):  # the words make way for the mark
            before, after = " " * x, f" {left}" + right.rjust(len(after) - len(left) - 1)
        elif len(after) <= len(right):
            before, after = left + f"{right if indices[-1] == self.marked else ''} ".rjust(x - len(left)), ""
        return [Segment(before, look.QUIET), Segment("^", MARKED), Segment(after, look.QUIET)]


def _rising(fill: float, pen: Pen) -> str:
    """A cell that is filled from below by this share."""
    if fill <= 1e-9:
        return ""
    return ("#" if fill > 0.5 else "o") if pen.plain else series.SPARKS[min(7, int(8 * fill - 1e-9))]


def _hanging(fill: float, pen: Pen) -> str:
    if fill <= 1e-9:
        return ""
    return ("#" if fill > 0.5 else '"') if pen.plain else "█" if fill > 0.7 else "▀" if fill > 0.2 else "▔"


class Stacked(msgspec.Struct, frozen=True):
    """One plot above another."""

    top: Columns
    bottom: Columns

    def __call__(self, pen: Pen, width: int, height: int) -> list[Line]:
        top, bottom = (msgspec.structs.replace(plot, least_margin=7) for plot in (self.top, self.bottom))
        return [*top(pen, width, height // 2), *bottom(pen, width, height - height // 2)]
