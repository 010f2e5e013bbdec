"""The map: a dot for each state, coloured by its value."""

import functools
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.segment import Segment
from rich.style import Style

from dqn_tui.render import heat, palette
from dqn_tui.render.chart import MARK
from dqn_tui.runs.mapping import Map, Progress
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel, bar, centred, on_change

_SHADES = 11
_BRAILLE_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])


class Grid(NamedTuple):
    cells: NDArray[np.intp]  # [states, 2]: the column and row of each
    dots: NDArray[np.intp]  # [rows, columns]: braille bits
    shades: NDArray[np.intp]  # [rows, columns]: of the mean value there


@functools.lru_cache(1)
def _grid(states: Map, width: int, height: int) -> Grid:
    x, y = (np.array(states.points) * (2 * width - 1, 4 * height - 1)).round().astype(np.intp).T
    where, (low, high) = (y // 4, x // 2), heat.scale(states.values)
    dots, counts, sums = np.zeros((height, width), np.intp), *np.zeros((2, height, width))
    np.bitwise_or.at(dots, where, _BRAILLE_BITS[y % 4, x % 2])
    np.add.at(counts, where, 1)
    np.add.at(sums, where, np.clip((np.array(states.values) - low) / (high - low), 0, 1))
    shades = np.rint(sums / np.maximum(counts, 1) * (_SHADES - 1)).astype(np.intp)
    return Grid(np.stack(where[::-1], 1), dots, shades)


class ScatterPanel(Panel):
    def grid(self, states: Map) -> Grid:
        return _grid(states, max(1, self.inner_width), max(1, self.inner_height))

    @on_change
    def draw(self, states: Map, chosen: int) -> None:
        grid, depth = self.grid(states), look.depth(self.app.console.color_system)
        ramp = heat.ramp(np.linspace(0, 1, _SHADES))
        styles = [look.style(palette.for_terminal(colour[None], depth)[0]) for colour in ramp]
        cells = [
            [
                (chr(0x2800 + dots), styles[shade]) if dots else (" ", look.TEXT)
                for dots, shade in zip(*row, strict=True)
            ]
            for row in zip(grid.dots.tolist(), grid.shades.tolist(), strict=True)
        ]
        column, row = grid.cells[chosen]
        cells[row][column] = (MARK, Style(bold=True, reverse=True))
        body = [
            [Segment("".join(text for text, _ in run), style) for style, run in groupby(line, lambda c: c[1])]
            for line in cells
        ]
        low, high = heat.scale(states.values)
        legend = [
            Segment(f"V {units.brief(low)} ", look.QUIET),
            *(Segment("━", style) for style in styles),
            Segment(f" {units.brief(high)}", look.QUIET),
        ]
        self.show("Map", [f"{len(states.values):,} states", f"step {units.count(states.step)}"], body, legend)

    @on_change
    def draw_progress(self, progress: Progress) -> None:
        lines: list[Line] = [
            [Segment(progress.activity, look.TEXT)],
            bar(progress.fraction, self.inner_width * 2 // 3, look.BLUE),
        ]
        body = self.midway([centred(line, self.inner_width) for line in lines])
        self.show("Map", [f"{progress.fraction:.0%}"], body)

    @on_change
    def say(self, text: str) -> None:
        self.show("Map", [], self.message(units.printable(text), look.RED))
