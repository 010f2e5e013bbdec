"""Points and lines as braille characters, which have 2×4 dots to a cell.

Coordinates run from 0 to 1, with y upwards. What lies outside is left out. A blank cell is an empty string.
"""

import numpy as np
from numpy.typing import NDArray

from dqn_tui.render.series import Floats

_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]], np.uint32)
_BLANK = 0x2800


def place(share: Floats, count: int) -> NDArray[np.int64]:
    """Which of `count` equal parts of the range from 0 to 1 each share is in."""
    return np.asarray((share * count).clip(0, count - 1), np.int64)


def points(x: Floats, y: Floats, width: int, height: int) -> NDArray[np.str_]:
    inside = (np.abs(x - 0.5) < 0.5 + 1e-9) & (np.abs(y - 0.5) < 0.5 + 1e-9)
    column, row = place(x[inside], 2 * width), place(1 - y[inside], 4 * height)
    codes = np.zeros((height, width), np.uint32)
    np.bitwise_or.at(codes, (row // 4, column // 2), _BITS[row % 4, column % 2] | _BLANK)
    return codes.view("U1")


def line(x: Floats, y: Floats, width: int, height: int) -> NDArray[np.str_]:
    if len(x) < 2:
        return points(x, y, width, height)
    y = y.clip(-1, 2)  # so that a far-off point costs no more than a near one
    lengths = np.maximum(np.abs(np.diff(x)) * 2 * width, np.abs(np.diff(y)) * 4 * height)  # in dots
    corners = np.concatenate([[0], np.cumsum(np.ceil(lengths).clip(1))])
    along = np.arange(corners[-1] + 1)
    return points(np.interp(along, corners, x), np.interp(along, corners, y), width, height)
