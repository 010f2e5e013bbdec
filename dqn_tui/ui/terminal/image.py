"""A picture in true pixels, kept in step with the text around it.

Textual knows only of text, and leaves blank cells for the picture. Each of its updates is followed by
patches: opaque rectangles of whole cells, which every terminal lays over older ones in the same way.
"""

import itertools
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from rich.control import Control
from textual.geometry import Region

from dqn_tui.render import bitmap, kitty, sixel
from dqn_tui.render.bitmap import Patch
from dqn_tui.render.shrink import Picture
from dqn_tui.ui.terminal.answers import Graphics

_MOST_PATCHES = 64  # in sight at once, before the whole picture replaces them
_MOST_PIXELS = 1000  # of a patch's sides: xterm draws no more
_SMALL_BYTES = 1000  # a patch of this size is never cut up to fit a slow link
_RENEWAL_SECONDS = 3
_numbers = itertools.count(1)


class Image:
    """For one `region` of the screen. `paint` says what should be there, and `flush` prepares its codes."""

    def __init__(self, picture: Picture, region: Region, graphics: Graphics) -> None:
        self._picture, self.region, self.graphics = picture, region, graphics
        cells, cell = (region.height, region.width), graphics.cell
        self._grid = bitmap.Grid(picture.pixels.shape, cells, (cell.height, cell.width))
        self._visible = np.zeros(cells, bool)  # until Textual has made room
        self._stale = np.ones(cells, bool)
        self._shown = np.zeros(cells, np.intp)  # the number of the patch that each cell shows, or 0
        self._unsent: dict[int, tuple[Patch, str]] = {}
        self._sent: set[int] = set()  # the numbers of those that the terminal holds
        self._changed, self._renewal = False, math.inf

    @property
    def behind(self) -> bool:
        return bool((self._stale & self._visible).any())

    def fits(self, picture: Picture, region: Region, graphics: Graphics) -> bool:
        same_shape = picture.pixels.shape == self._picture.pixels.shape
        return same_shape and (region, graphics) == (self.region, self.graphics)

    def paint(self, picture: Picture) -> None:
        changed = self._grid.changed(self._picture, picture)
        self._stale |= changed | (len(self._sent) > _MOST_PATCHES)
        self._picture, self._changed = picture, self._changed or bool(changed.any())

    def renew(self, now: float) -> None:
        """xterm keeps only its last few images, and has holes where it must draw its window again."""
        if self._changed and not self._is_kitty:
            self._renewal = min(self._renewal, now + _RENEWAL_SECONDS)
        if now >= self._renewal:
            self._stale[:], self._changed, self._renewal = True, False, math.inf

    def flush(self, allowance: float) -> int:
        """Prepare patches until about `allowance` bytes are spent, and say how many were."""
        spent, patches = 0, list(bitmap.patches(self._stale, self._visible))
        while patches and spent < allowance:
            patch, number = patches.pop(0), next(_numbers)
            if halves := self._halves_if_too_large(patch):
                patches[:0] = halves
                continue
            code = self._encode(patch, number)
            if len(code) > max(_SMALL_BYTES, allowance - spent) and len(self._stale[patch]) > 1:
                patches[:0] = [patch._replace(rows=rows) for rows in _halves(patch.rows)]
                continue
            self._unsent[number], self._stale[patch] = (patch, code), False
            spent += len(code)
        return spent

    def _halves_if_too_large(self, patch: Patch) -> list[Patch]:
        (rows, columns), cell = self._stale[patch].shape, self.graphics.cell
        if rows * cell.height > _MOST_PIXELS:
            return [patch._replace(rows=half) for half in _halves(patch.rows)]
        if columns * cell.width > _MOST_PIXELS:
            return [patch._replace(columns=half) for half in _halves(patch.columns)]
        return []

    def _encode(self, patch: Patch, number: int) -> str:
        part = self._grid.cut(self._picture, patch, self.graphics.colours)
        move = Control.move_to(self.region.x + patch.columns.start, self.region.y + patch.rows.start)
        return f"{move}{kitty.encode(part, number) if self._is_kitty else sixel.encode(part)}"

    def follow_text(self, room: Region, covered: Iterable[Region], written: Iterable[Region]) -> str:
        """The codes to send after an update of text. The picture keeps to `room`, less what is `covered`."""
        self._visible = self._cells([room]) & ~self._cells(covered)
        # Text wipes out Sixel's pixels. kitty's stay on top until their whole patch is deleted.
        if self._is_kitty:
            lost = self._shown[~self._visible]
            self._shown[np.isin(self._shown, lost[lost > 0])] = 0
        else:
            self._shown[self._cells(written)] = 0
        codes = []
        for number, (patch, code) in self._unsent.items():
            if self._visible[patch].all():
                codes.append(code)
                self._shown[patch] = number
                self._sent.add(number)
            else:
                self._stale[patch] = True
        self._unsent.clear()
        self._stale |= self._shown == 0
        return "".join(codes) + self._delete(self._sent.difference(self._shown.ravel().tolist()))

    def lose(self) -> None:
        """The terminal no longer shows any of it."""
        self._shown[:] = self._visible[:] = False

    def remove(self) -> str:
        """The codes that take it away. With Sixel there are none: its cells must be written over."""
        return self._delete(set(self._sent))

    @property
    def _is_kitty(self) -> bool:
        return self.graphics.protocol == "kitty"

    def _delete(self, numbers: set[int]) -> str:
        self._sent -= numbers
        return "".join(map(kitty.delete, numbers)) if self._is_kitty else ""

    def _cells(self, regions: Iterable[Region]) -> NDArray[np.bool_]:
        cells = np.zeros_like(self._stale)
        for region in filter(self.region.overlaps, regions):
            x, y, width, height = region.intersection(self.region).translate(-self.region.offset)
            cells[y : y + height, x : x + width] = True
        return cells


def _halves(span: slice) -> tuple[slice, slice]:
    middle = (span.start + span.stop) // 2
    return slice(span.start, middle), slice(middle, span.stop)
