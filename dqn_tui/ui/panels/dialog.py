"""What is laid over the panels: the help, the question on quitting, and the plea for a larger window."""

from typing import NamedTuple

from rich.segment import Segment
from textual.geometry import Region, Size

from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel, on_change, width_of
from dqn_tui.ui.layout import LEAST_HEIGHT, LEAST_WIDTH, too_small

Table = tuple[tuple[str, str], ...]


class DialogText(NamedTuple):
    title: str
    keys: Table
    terms: Table = ()
    footnote: str = ""

    @property
    def is_question(self) -> bool:
        return self.title != "Help"


QUIT = DialogText(
    "Quit", (("enter", "Save and stop"), ("d", "Detach, and leave it training"), ("escape", "Cancel"))
)


class Dialog(Panel):
    """Part of the one screen: pushing another would send the whole terminal again, over any slow link."""

    border_style = look.BLUE

    @on_change
    def draw(self, content: DialogText | None, screen: Size) -> None:
        if too_small(*screen) and not (content and content.is_question):
            self.place(screen.region)
            sizes = f"{screen.width}×{screen.height} is too small; it takes {LEAST_WIDTH}×{LEAST_HEIGHT}"
            self.show("dqn-tui", [], self.message(f"{sizes}. The keys still work.", look.TEXT))
            return
        if content is None:
            self.place(Region())
            return
        indent = 1 + max(len(term) for term, _ in (*content.keys, *content.terms))
        body: list[Line] = []
        for table, style in ((content.keys, look.BLUE + look.STRONG), (content.terms, look.STRONG)):
            if body and table:
                body.append([])
            body += [[Segment(f" {a:{indent}} ", style), Segment(f"{b} ", look.TEXT)] for a, b in table]
        if content.footnote:
            body += [[], [Segment(f" {content.footnote} ", look.QUIET)]]
        width, height = max(map(width_of, body)) + 2, len(body) + 2
        self.place(
            Region(max(0, screen.width - width) // 2, max(0, screen.height - height) // 2, width, height)
        )
        self.show(
            content.title, [], body, None if content.is_question else [Segment("escape closes", look.QUIET)]
        )
