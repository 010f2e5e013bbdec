"""What is laid over the panels: the help, the question on quitting, and the plea for a larger window."""

from typing import Literal

from rich.segment import Segment
from textual.geometry import Region, Size

from dqn_tui.render.chart import MARK
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel, width_of
from dqn_tui.ui.layout import LEAST_HEIGHT, LEAST_WIDTH

Kind = Literal["help", "quit", "small"]

_KEYS = (
    ("space or p", "pause, or go on"),
    (".", "while paused, move the game one step"),
    ("s", "save a checkpoint, and keep its weights for good"),
    ("e", "evaluate by the paper's rules, or go back to training"),
    ("r", "colour blocks, plain ASCII, or what the network sees"),
    ("+ -", "play the game faster or slower; training is not affected"),
    ("d", "detach: close the dashboard and leave the trainer running"),
    ("q or ctrl+c", "quit"),
)
_PANELS = (
    ("Game", "a game of its own, with recent weights and the current epsilon"),
    ("Q-values", "expected future reward; bars run from the worst to the best"),
    ("", "V is the best, with its last few seconds beside it"),
    ("Return", f"whole games' scores, the mean of the last 100, {MARK} evaluations"),
    ("Loss", "how far predictions are from their targets; it need not fall"),
    ("Average Q", "the best Q-value, averaged over a fixed set of states"),
    ("Epsilon", f"the chance of a random action; {MARK} is now"),
    ("Replay", "transitions stored to learn from"),
)
_QUIT = (("enter", "Save and stop"), ("d", "Detach, and leave it training"), ("escape", "Cancel"))


def _table(rows: tuple[tuple[str, str], ...], keys: bool) -> list[Line]:
    width = 12 if rows is not _QUIT else 7
    style = look.BLUE + look.STRONG if keys else look.STRONG
    return [[Segment(f" {term:{width}} ", style), Segment(f"{text} ", look.TEXT)] for term, text in rows]


class Dialog(Panel):
    """Part of the one screen: pushing another would send the whole terminal again, over any slow link."""

    border_style = look.BLUE

    def draw(self, kind: Kind | None, screen: Size) -> None:
        if kind is None:
            self.place(Region())  # hiding it would reorder every widget, and Textual would send them all
            return
        if kind == "small":
            self.place(screen.region)
            sizes = f"{screen.width}×{screen.height} is too small; it takes {LEAST_WIDTH}×{LEAST_HEIGHT}"
            self.show("dqn-tui", [], self.message(f"{sizes}. The keys still work.", look.TEXT))
            return
        step = [Segment(" A step is one decision of the agent, which lasts 4 frames by default.", look.QUIET)]
        body = (
            [*_table(_KEYS, True), [], *_table(_PANELS, False), [], step]
            if kind == "help"
            else _table(_QUIT, True)
        )
        width, height = max(map(width_of, body)) + 2, len(body) + 2
        self.place(
            Region(max(0, screen.width - width) // 2, max(0, screen.height - height) // 2, width, height)
        )
        self.show(
            kind.capitalize(), [], body, [Segment("escape closes", look.QUIET)] if kind == "help" else None
        )
