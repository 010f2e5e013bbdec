"""Points and lines as braille characters, which have 2×4 dots to a cell.

Coordinates run from 0 to 1, with y upwards. What lies outside is left out. A blank cell is an empty string.
"""

import numpy as np
from numpy.typing import NDArray

from dqn_tui.render.series import Floats

type Places = NDArray[np.int64]
_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]], np.uint32)
_BLANK = 0x2800


def place(share: Floats, count: int) -> Places:
    """Which of `count` equal parts of the range from 0 to 1 each share is in, or the nearest."""
    return np.asarray((share * count).clip(0, count - 1), np.int64)


def _dot(share: Floats, count: int) -> Places:
    """As `place`, but it goes on outside the range: not far, so that a line to there costs little."""
    outside = np.floor(share.clip(-1, 2) * count).astype(np.int64)
    return np.where(np.abs(share - 0.5) < 0.5 + 1e-9, place(share, count), outside)


def _cells(columns: Places, rows: Places, width: int, height: int) -> NDArray[np.str_]:
    inside = (columns >= 0) & (columns < 2 * width) & (rows >= 0) & (rows < 4 * height)
    columns, rows = columns[inside], rows[inside]
    codes = np.zeros((height, width), np.uint32)
    np.bitwise_or.at(codes, (rows // 4, columns // 2), _BITS[rows % 4, columns % 2] | _BLANK)
    return codes.view("U1")


def points(x: Floats, y: Floats, width: int, height: int) -> NDArray[np.str_]:
    return _cells(_dot(x, 2 * width), _dot(1 - y, 4 * height), width, height)


def line(x: Floats, y: Floats, width: int, height: int) -> NDArray[np.str_]:
    if len(x) < 2:
        return points(x, y, width, height)
    corners = np.stack([_dot(x, 2 * width), _dot(1 - y, 4 * height)])
    reached = np.append(0, np.abs(np.diff(corners)).max(0).clip(1).cumsum())  # dots along the line
    along = np.arange(reached[-1] + 1)
    columns, rows = (np.interp(along, reached, each).round().astype(np.int64) for each in corners)
    return _cells(columns, rows, width, height)
