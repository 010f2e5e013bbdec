"""The pictures of the explanation: screens, what moved in them, and feature maps."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.segment import Segment

from dqn_tui.render import heat, palette, shrink
from dqn_tui.trainer.explain.records import Floats, Screens
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line
from dqn_tui.ui.layout import CELLS_PER_ROW
from dqn_tui.ui.slides.pen import Pen
from dqn_tui.ui.slides.plots import MARKED
from dqn_tui.ui.slides.slide import Figure

# The gap between maps, a silent unit, and ever more active ones.
_GLOW = np.array(
    [
        (0, 0, 0),
        (48, 48, 48),
        (95, 0, 135),
        (175, 0, 135),
        (215, 60, 60),
        (255, 135, 0),
        (255, 215, 0),
        (255, 255, 175),
    ],
    np.uint8,
)
_GLOW_CHARACTERS = " .:+*#%@"
_FEWEST = 6  # of maps or screens, which are made smaller until this many fit
_LEGIBLE_ROWS = 9  # of a screen
_VISIBLE_CHANGE = 8  # of a pixel, out of 255


def screen(content: Screens, pen: Pen, width: int, height: int) -> list[Line]:
    """Two colour frames as one picture, or a grey screen."""
    cells_per_row = 2 if content.ndim == 2 else CELLS_PER_ROW
    rows = max(1, min(height, int(width / cells_per_row)))
    shrunk = shrink.grey_screen if content.ndim == 2 else shrink.colour_screen
    return pen.picture(shrunk(content, 2 * rows, int(rows * cells_per_row)))


def _pooled(values: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """The last two axes at another size. A block shows its largest value."""
    rows, columns = (
        np.arange(new) * old // new for new, old in zip((height, width), values.shape[-2:], strict=True)
    )
    return np.maximum.reduceat(np.maximum.reduceat(values, rows, axis=-2), columns, axis=-1)


def _indexed(pen: Pen, pixels: NDArray[np.intp], colours: NDArray[np.uint8], characters: str) -> list[Line]:
    """In plain characters too, each colour has its own."""
    pixels = np.pad(pixels, ((0, len(pixels) % 2), (0, 0)))
    if not pen.plain:
        return pen.picture(shrink.Picture(pixels, colours, np.zeros(pixels.shape, bool)))
    inks = palette.for_terminal(colours, pen.depth)
    return [
        [
            Segment(characters[i] * len([*run]), look.style(inks[i], inks[0]))
            for i, run in itertools.groupby(row)
        ]
        for row in np.maximum(pixels[0::2], pixels[1::2]).tolist()
    ]


def motion(stack: Screens, pen: Pen, width: int, height: int) -> list[Line]:
    """What stands still in grey, and what moved in the colour of the last screen that had it there."""
    background = int(np.bincount(stack.ravel()).argmax())
    contrast = np.abs(stack.astype(int) - background)
    still = contrast.min(0)
    ages = np.arange(len(stack))[:, None, None] + 2
    pixels = np.maximum(still > _VISIBLE_CHANGE, (ages * (contrast > still + _VISIBLE_CHANGE)).max(0))
    colours = np.concatenate([[(0, 0, 0), (88, 88, 88)], heat.ramp(np.linspace(0, 1, len(stack)))])
    side = min(width, 2 * height) // 2 * 2
    return _indexed(pen, _pooled(pixels, side, side), colours.astype(np.uint8), " .123456789abcdefg")


def _glow(activations: Floats) -> NDArray[np.intp]:
    """Indices into `_GLOW`."""
    positive = np.nan_to_num(activations).clip(min=0)
    shares = positive / max(float(positive.max()), 1e-30)
    return np.asarray(1 + np.ceil(shares * (len(_GLOW) - 2)), np.intp)


def feature_maps(maps: Floats, pen: Pen, width: int, height: int) -> list[Line]:
    """Of [channels, height, width], as many as fit: the most varied, as large as leaves room for a few."""

    def gap_below(side: int) -> int:
        """Each map starts a new row of cells. Plain characters cannot leave half of one empty."""
        return 2 + side % 2 if pen.plain else 2 - side % 2

    def grid(side: int) -> tuple[int, int]:
        return (2 * height + gap_below(side)) // (side + gap_below(side)), (width + 1) // (side + 1)

    native, wanted = max(maps.shape[1:]), min(len(maps), _FEWEST)
    side = next((side for side in range(native, 1, -1) if math.prod(grid(side)) >= wanted), 1)
    (rows, columns), gap = grid(side), gap_below(side)
    varied = np.argsort(-maps.clip(min=0).std((1, 2)), kind="stable")[: rows * columns]
    tiles = np.zeros((math.ceil(len(varied) / columns) * columns, side + gap, side + 1), np.intp)
    tiles[: len(varied), :side, :side] = _pooled(np.stack([_glow(maps[i]) for i in varied]), side, side)
    sheet = np.block([list(row) for row in tiles.reshape(-1, columns, *tiles.shape[1:])])
    return _indexed(pen, sheet[:-gap, :-1], _GLOW, _GLOW_CHARACTERS)


def units(activations: Floats, pen: Pen, width: int, height: int) -> list[Line]:
    """A cell for each of [units], or with too many, for the largest of several."""
    columns = min(width, 2 ** int(math.log2(width)) if len(activations) <= 2 * width * height else width)
    rows = math.ceil(len(activations) / columns)
    pixels = np.pad(_glow(np.abs(activations)), (0, rows * columns - len(activations))).reshape(rows, columns)
    scaled = 2 * rows if rows <= height else min(rows, 2 * height)
    return _indexed(pen, _pooled(pixels, scaled, columns), _GLOW, _GLOW_CHARACTERS)


def thumbnails(screens: Screens, labels: Sequence[str], pen: Pen, width: int, height: int) -> list[Line]:
    """The first few of [B, 84, 84], each above its label. The very first is marked."""

    def grid(rows: int) -> tuple[int, int]:
        return height // (rows + 1), (width + 1) // (2 * rows + 1)

    wanted = min(len(screens), _FEWEST)
    rows = next(
        (rows for rows in range(height, _LEGIBLE_ROWS, -1) if math.prod(grid(rows)) >= wanted), _LEGIBLE_ROWS
    )
    down, across = grid(rows)
    lines: list[Line] = []
    for indices in itertools.batched(range(min(len(screens), down * across)), across, strict=False):
        tiles = [
            [
                *screen(screens[i], pen, 2 * rows, rows),
                [Segment(labels[i][: 2 * rows].center(2 * rows), look.QUIET if i else MARKED)],
            ]
            for i in indices
        ]
        for parts in zip(*tiles, strict=True):
            lines.append([segment for part in parts for segment in (*part, Segment(" ", look.TEXT))][:-1])
    return lines


def drawn(figure: Figure, pen: Pen, width: int, height: int) -> list[Line]:
    content = figure.content
    return (
        screen(content, pen, width, height)
        if isinstance(content, np.ndarray)
        else content(pen, width, height)
    )
