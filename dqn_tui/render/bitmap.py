"""A picture in the pixels of a terminal's window, cut along the lines between its cells."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dqn_tui.render.shrink import Picture

_GAP_ROWS, _GAP_COLUMNS = 1, 4  # of unchanged cells, which cost more to send than another patch does


class Bitmap(NamedTuple):
    """Each of its pixels stands for a rectangle of the window's."""

    pixels: NDArray[np.uint8]  # [height, width], indices into `colours`
    colours: NDArray[np.uint8]  # [K, 3], all of them used
    heights: NDArray[np.intp]  # [height]
    widths: NDArray[np.intp]  # [width]


class Patch(NamedTuple):
    """A rectangle of cells. It indexes an array of them."""

    rows: slice
    columns: slice


class Grid:
    """A picture of `shape`, enlarged to fill `cells` of `cell_shape` pixels. Each is (height, width)."""

    def __init__(self, shape: tuple[int, ...], cells: tuple[int, int], cell_shape: tuple[int, int]) -> None:
        # For each axis, [cells, pixels of a cell]: which of the picture's pixels shows there.
        self._rows, self._columns = (
            (np.arange(count * size) * length // (count * size)).reshape(count, size)
            for length, count, size in zip(shape, cells, cell_shape, strict=True)
        )

    def changed(self, before: Picture, after: Picture) -> NDArray[np.bool_]:
        """The cells that look different."""
        old, new = ((each.colours @ (1 << 16, 1 << 8, 1)).take(each.pixels) for each in (before, after))
        changed: NDArray[np.bool_] = old != new
        for sources in (self._rows, self._columns):
            changed = (np.logical_or.reduceat(changed, sources[:, 0]) | changed[sources[:, -1]]).T
        return changed

    def cut(self, picture: Picture, patch: Patch, most_colours: int) -> Bitmap:
        rows, columns = self._rows[patch.rows].ravel(), self._columns[patch.columns].ravel()
        pixels = picture.pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        colours = picture.colours
        if np.count_nonzero(np.bincount(pixels.ravel())) > most_colours:
            fewer = Image.fromarray(colours[pixels]).quantize(most_colours, Image.Quantize.MAXCOVERAGE)
            pixels, colours = np.asarray(fewer), np.array(fewer.getpalette(), np.uint8).reshape(-1, 3)
        used = np.bincount(pixels.ravel(), minlength=len(colours)) > 0
        renumbered = (np.cumsum(used) - 1).astype(np.uint8).take(pixels)
        return Bitmap(
            renumbered, colours[used], np.bincount(rows - rows[0]), np.bincount(columns - columns[0])
        )


def _stretches(wanted: NDArray[np.bool_], gap: int) -> list[slice]:
    """The stretches of True. One goes on across fewer than `gap` that are False."""
    stretches: list[slice] = []
    for place in np.flatnonzero(wanted).tolist():
        joins = stretches and place - stretches[-1].stop < gap
        stretches.append(slice(stretches.pop().start if joins else place, place + 1))
    return stretches


def patches(wanted: NDArray[np.bool_], allowed: NDArray[np.bool_]) -> Iterator[Patch]:
    """A few rectangles that hold all the `wanted` cells, and none that is not `allowed`."""
    edges = (np.flatnonzero((allowed[1:] != allowed[:-1]).any(1)) + 1).tolist()
    for top, bottom in zip([0, *edges], [*edges, len(allowed)], strict=True):
        for side in _stretches(allowed[top], 1):
            yield from _split(wanted, Patch(slice(top, bottom), side))


def _split(wanted: NDArray[np.bool_], patch: Patch) -> Iterator[Patch]:
    top, left, inside = patch.rows.start, patch.columns.start, wanted[patch]
    for rows in _stretches(inside.any(1), _GAP_ROWS):
        for columns in _stretches(inside[rows].any(0), _GAP_COLUMNS):
            part = Patch(
                slice(top + rows.start, top + rows.stop), slice(left + columns.start, left + columns.stop)
            )
            yield from [part] if part == patch else _split(wanted, part)
