"""A sweep's cells, and the one that is chosen."""

from textual.geometry import Region

from dqn_tui.sweeps.directory import Row, Sweep
from dqn_tui.ui.pages.page import Page
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.sweep_table import SweepTable


class SweepPage(Page):
    keys = (
        ("↑ ↓", "choose a cell; so do page up, page down, home and end"),
        ("enter", "open its dashboard, where d comes back here"),
        ("d", "detach: close this screen and leave the sweep running"),
    )
    terms = (
        ("Score", "the mean of recent training games, and once the cell"),
        ("", "is DONE, of fresh games with its last or best weights"),
        ("FAILED", "the other cells go on; the same command tries it again"),
    )

    def __init__(self, sweep: Sweep, chosen: int) -> None:
        self.overview, self.chosen, self._first = sweep.overview(), chosen, 0
        self._panel = SweepTable()
        self.panels = (self._panel,)

    @property
    def row(self) -> Row:
        return self.overview.rows[self.chosen]

    def arrange(self, body: Region) -> list[Region]:
        return [body]

    def press(self, key: str) -> bool:
        count, page = len(self.overview.rows), self._panel.room
        move = {"up": -1, "down": 1, "pageup": -page, "pagedown": page, "home": -count, "end": count}.get(key)
        self.chosen = max(0, min(count - 1, self.chosen + (move or 0)))
        return move is not None

    def draw(self, mode: Mode, now: float) -> None:
        rows, room = self.overview.rows, self._panel.room
        self._first = max(0, min(self._first, self.chosen, len(rows) - room), self.chosen + 1 - room)
        self._panel.draw(rows, self._first, self.chosen)
