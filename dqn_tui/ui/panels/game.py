"""The game's screen."""

import functools
from typing import Literal

import numpy as np
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

from dqn_tui import units
from dqn_tui.atari.protocol import SCREEN_SIZE
from dqn_tui.render import cells, palette, shrink
from dqn_tui.runs.messages import View
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel
from dqn_tui.ui.layout import CELLS_PER_ROW

Mode = Literal["blocks", "ascii", "network"]
MODES: dict[Mode, str] = {
    "blocks": "colour blocks",
    "ascii": "plain ASCII",
    "network": "what the network sees",
}
_SCREEN_WIDTH = 160
_STRETCH = 1.12  # the picture may be this far out of shape, to fill its panel
_DEPTHS = {"truecolor": palette.TRUE_COLOUR, "256": 256}


@functools.lru_cache(4096)
def _style(ink: palette.Colour, paper: palette.Colour) -> Style:
    return Style.from_color(
        *(Color.from_ansi(c) if isinstance(c, int) else Color.from_rgb(*c) for c in (ink, paper))
    )


class GamePanel(Panel):
    def draw(self, view: View, mode: Mode, speed: float) -> None:
        aspect, most_width = 2 if mode == "network" else CELLS_PER_ROW, min(self.inner_width, _SCREEN_WIDTH)
        rows = min(self.inner_height, round(_STRETCH * most_width / aspect))
        width = min(most_width, round(_STRETCH * rows * aspect))
        if mode == "network":
            screen = np.frombuffer(view.network_input, np.uint8).reshape(SCREEN_SIZE, SCREEN_SIZE)
            picture = shrink.grey_screen(screen, 2 * rows, width)
        else:
            screens = np.frombuffer(view.screens, np.uint8).reshape(2, -1, _SCREEN_WIDTH, 3)
            picture = shrink.colour_screen(screens, 2 * rows, width)
        colours = palette.for_terminal(picture.colours, _DEPTHS.get(self.app.console.color_system or "", 16))
        spare = self.inner_width - width
        left, right = Segment(" " * (spare // 2), look.TEXT), Segment(" " * (spare - spare // 2), look.TEXT)
        body: list[Line] = []
        for runs in cells.ascii_art(picture) if mode == "ascii" else cells.blocks(picture):
            body.append(
                [
                    left,
                    *(Segment(text, _style(colours[ink], colours[paper])) for text, ink, paper in runs),
                    right,
                ]
            )
        facts = [f"score {units.score(view.score)}", *([f"lives {view.lives}"] if view.lives else [])]
        notes = [MODES[mode]] * (mode == "network") + [f"{speed:g}× speed"] * (speed != 1)
        self.show(
            "Game",
            facts,
            self.midway(body),
            [Segment(" · ".join(notes), look.QUIET)] if notes else None,
            exact=True,
        )

    def say(self, text: str, alarming: bool) -> None:
        self.show("Game", [], self.message(units.printable(text), look.RED if alarming else look.QUIET))
