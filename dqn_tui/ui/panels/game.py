"""The game's screen."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from rich.segment import Segment
from textual.geometry import Size

from dqn_tui.atari.protocol import SCREEN_SIZE
from dqn_tui.render import blocks, heat, pictures, series, shrink
from dqn_tui.runs.messages import View
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import on_change
from dqn_tui.ui.panels.picture import PicturePanel

# A viewer turns "auto" into the first of `MODES` that works in its terminal.
Mode = Literal["auto", "pixels", "sextants", "blocks", "ascii", "network"]
MODES: dict[Mode, str] = {
    "pixels": "true pixels",
    "sextants": "sextants",
    "blocks": "colour blocks",
    "ascii": "plain ASCII",
    "network": "what the network sees",
}
_CHARACTERS = {"sextants": blocks.sextants, "ascii": blocks.ascii_art}
_TELEVISION, _USUAL_CELL = 4 / 3, Size(1, 2)
_STRETCH = 1.12  # the picture may be this far out of shape, to fill its panel


def _square(pixels: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(pixels, np.uint8).reshape(SCREEN_SIZE, SCREEN_SIZE)


def _picture(view: View, mode: Mode, height: int, width: int, in_pixels: bool) -> shrink.Picture:
    if mode != "network":
        if in_pixels:
            return pictures.whole(*pictures.merged(view.screens), height, width)
        return shrink.colour_screen(shrink.frames(view.screens), height, width)
    if in_pixels:
        return pictures.whole(*pictures.greys(_square(view.network_input)), height, width)
    return shrink.grey_screen(_square(view.network_input), height, width)


def _facts(view: View) -> list[str]:
    """The first are kept in a narrow panel."""
    score, lives = f"score {units.score(view.score)}", [f"lives {view.lives}"] if view.lives else []
    if not view.rooms:
        return [score, *lives]
    numbers = " ".join(f"[{room}]" if room == view.rooms[-1] else str(room) for room in sorted(view.rooms))
    return [score, f"rooms {len(view.rooms)}", *lives, numbers]


class GamePanel(PicturePanel):
    @on_change
    def draw(
        self,
        view: View,
        mode: Mode,
        speed: float = 1,
        note: str = "",
        saliency: bool = False,
        bonuses: tuple[float, ...] = (),
    ) -> None:
        graphics = self.graphics if mode in ("pixels", "network") else None
        cells = self._cells(
            1 if mode == "network" else _TELEVISION, graphics.cell if graphics else _USUAL_CELL
        )
        cell = graphics.cell if graphics else Size(2, 3) if mode == "sextants" else Size(1, 2)
        picture = _picture(view, mode, cells.height * cell.height, cells.width * cell.width, bool(graphics))
        if saliency and view.saliency:
            picture = heat.overlay(picture, _square(view.saliency))
        if graphics:
            body = self.in_pixels(picture, cells, graphics)
        else:
            body = self.in_characters(picture, _CHARACTERS.get(mode, blocks.blocks)(picture))
        notes = ([MODES[mode]] if mode == "network" else []) + ([f"{speed:g}× speed"] if speed != 1 else [])
        notes += (
            [f"{view.bonus[0]} {view.bonus[1]:.3f} {series.sparks([0, *bonuses])[2:]}"] if view.bonus else []
        )
        notes += (["saliency"] if saliency else []) + ([note] if note else [])
        caption = [Segment(" · ".join(notes), look.QUIET)] if notes else None
        self.show("Game", _facts(view), body, caption, exact=True)

    def _cells(self, shape: float, cell: Size) -> Size:
        """The most that a picture can fill, if it is `shape` times as wide as it is high."""
        cells_per_row = shape * cell.height / cell.width
        rows = min(self.inner_height, round(_STRETCH * self.inner_width / cells_per_row))
        return Size(min(self.inner_width, round(_STRETCH * rows * cells_per_row)), rows)

    @on_change
    def say(self, text: str, alarming: bool) -> None:
        self.remove_image()
        self.show("Game", [], self.message(units.printable(text), look.RED if alarming else look.QUIET))
