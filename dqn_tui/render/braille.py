"""Points and lines as braille characters, which have 2×4 dots to a cell. plotext draws them.

Coordinates run from 0 to 1, with y upwards, since plotext fails on some large and some narrow ranges. What
lies outside is left out. A blank cell is an empty string.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from dqn_tui.render.series import Floats

_MARGIN = 1e-4  # so that 0 and 1 are inside


def place(share: Floats, count: int) -> NDArray[np.int64]:
    """Which of `count` equal parts of the range from 0 to 1 each share is in, or the nearest."""
    return np.asarray((share * count).clip(0, count - 1), np.int64)


def points(x: Floats, y: Floats, width: int, height: int) -> NDArray[np.str_]:
    return _draw(_near(x), _near(y), width, height, joined=False)


def line(x: Floats, y: Floats, width: int, height: int) -> NDArray[np.str_]:
    return _draw(_near(x), _near(y), width, height, joined=True)


def _near(shares: Floats) -> tuple[float, ...]:
    """A line to a point far outside would cost as much as one inside."""
    return tuple(shares.clip(-1, 2).tolist())


@functools.lru_cache(64)  # a cursor moves over lines that stay as they are
def _draw(
    x: tuple[float, ...], y: tuple[float, ...], width: int, height: int, joined: bool
) -> NDArray[np.str_]:
    if not x:
        return np.full((height, width), "")
    import plotext  # slow to import, and the first screen has no data to draw

    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(width, height)
    figure.axes(False)
    for axis in "xy":
        figure.ruler(axis).lim(-_MARGIN, 1 + _MARGIN).ticks([]).alignment("edge")
    signal = figure.signal(list(x), list(y), marker="braille")
    figure.draw(signal.lines() if joined else signal)
    cells = np.array(figure.build().string(colorless=True).splitlines()).view("U1").reshape(height, width)
    return np.where(cells == " ", "", cells)
