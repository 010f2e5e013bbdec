"""The game's screen."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from rich.segment import Segment

from dqn_tui.atari.protocol import SCREEN_SIZE
from dqn_tui.render import blocks, heat, palette, series, shrink
from dqn_tui.runs.messages import View
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel, on_change
from dqn_tui.ui.layout import CELLS_PER_ROW

Mode = Literal["blocks", "ascii", "network"]
MODES: dict[Mode, str] = {
    "blocks": "colour blocks",
    "ascii": "plain ASCII",
    "network": "what the network sees",
}
_STRETCH = 1.12  # the picture may be this far out of shape, to fill its panel


def _square(pixels: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(pixels, np.uint8).reshape(SCREEN_SIZE, SCREEN_SIZE)


class GamePanel(Panel):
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
        aspect = 2 if mode == "network" else CELLS_PER_ROW
        most_width = min(self.inner_width, shrink.SCREEN_WIDTH)
        rows = min(self.inner_height, round(_STRETCH * most_width / aspect))
        width = min(most_width, round(_STRETCH * rows * aspect))
        if mode == "network":
            picture = shrink.grey_screen(_square(view.network_input), 2 * rows, width)
        else:
            picture = shrink.colour_screen(shrink.frames(view.screens), 2 * rows, width)
        if saliency and view.saliency:
            picture = heat.overlay(picture, _square(view.saliency))
        colours = palette.for_terminal(picture.colours, look.depth(self.app.console.color_system))
        spare = self.inner_width - width
        left, right = Segment(" " * (spare // 2), look.TEXT), Segment(" " * (spare - spare // 2), look.TEXT)
        body: list[Line] = []
        for runs in blocks.ascii_art(picture) if mode == "ascii" else blocks.blocks(picture):
            body.append(
                [
                    left,
                    *(Segment(text, look.style(colours[ink], colours[paper])) for text, ink, paper in runs),
                    right,
                ]
            )
        facts = [f"score {units.score(view.score)}", *([f"lives {view.lives}"] if view.lives else [])]
        notes = ([MODES[mode]] if mode == "network" else []) + ([f"{speed:g}× speed"] if speed != 1 else [])
        notes += (
            [f"{view.bonus[0]} {view.bonus[1]:.3f} {series.sparks([0, *bonuses])[2:]}"] if view.bonus else []
        )
        notes += (["saliency"] if saliency else []) + ([note] if note else [])
        self.show(
            "Game",
            facts,
            self.midway(body),
            [Segment(" · ".join(notes), look.QUIET)] if notes else None,
            exact=True,
        )

    @on_change
    def say(self, text: str, alarming: bool) -> None:
        self.show("Game", [], self.message(units.printable(text), look.RED if alarming else look.QUIET))
