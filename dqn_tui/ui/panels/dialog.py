"""What is laid over the panels: the help, the question on quitting, and the plea for a larger window."""

from typing import NamedTuple

from rich.segment import Segment
from textual.geometry import Region, Size

from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel, on_change, width_of
from dqn_tui.ui.layout import LEAST_HEIGHT, LEAST_WIDTH, too_small

Table = tuple[tuple[str, str], ...]


class Sheet(NamedTuple):
    title: str
    keys: Table
    terms: Table = ()
    footnote: str = ""

    @property
    def is_question(self) -> bool:
        return self.title != "Help"


QUIT = Sheet(
    "Quit", (("enter", "Save and stop"), ("d", "Detach, and leave it training"), ("escape", "Cancel"))
)


class Dialog(Panel):
    """Part of the one screen: pushing another would send the whole terminal again, over any slow link."""

    border_style = look.BLUE

    @on_change
    def draw(self, sheet: Sheet | None, screen: Size) -> None:
        if too_small(*screen) and not (sheet and sheet.is_question):
            self.place(screen.region)
            sizes = f"{screen.width}×{screen.height} is too small; it takes {LEAST_WIDTH}×{LEAST_HEIGHT}"
            self.show("dqn-tui", [], self.message(f"{sizes}. The keys still work.", look.TEXT))
            return
        if sheet is None:
            self.place(Region())
            return
        indent = 1 + max(len(term) for term, _ in (*sheet.keys, *sheet.terms))
        body: list[Line] = []
        for table, style in ((sheet.keys, look.BLUE + look.STRONG), (sheet.terms, look.STRONG)):
            body += [[]] * bool(body and table)
            body += [[Segment(f" {a:{indent}} ", style), Segment(f"{b} ", look.TEXT)] for a, b in table]
        body += [[], [Segment(f" {sheet.footnote} ", look.QUIET)]] * bool(sheet.footnote)
        width, height = max(map(width_of, body)) + 2, len(body) + 2
        self.place(
            Region(max(0, screen.width - width) // 2, max(0, screen.height - height) // 2, width, height)
        )
        self.show(
            sheet.title, [], body, None if sheet.is_question else [Segment("escape closes", look.QUIET)]
        )
