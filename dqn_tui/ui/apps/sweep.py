"""A sweep's live table."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.worker import get_current_worker

from dqn_tui.sweeps.directory import Sweep
from dqn_tui.sweeps.grid import Cell
from dqn_tui.text.errors import UserError
from dqn_tui.ui.pages.page import Hints
from dqn_tui.ui.pages.sweep import SweepPage
from dqn_tui.ui.panels.bars import Heading, News
from dqn_tui.ui.panels.dialog import QUIT, DialogText, Table
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.sweep_table import STYLES
from dqn_tui.ui.viewer import Viewer

_REFRESH_SECONDS = 0.5


class SweepScreen(Viewer):
    """Closes with `opened` set if a cell's dashboard is wanted."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "enter"), Binding("d", "leave")]

    def __init__(self, sweep: Sweep, mode: Mode, chosen: int = 0) -> None:
        self.table = SweepPage(sweep, chosen)
        super().__init__((self.table,), mode)
        self._sweep, self._leave_when_stopped = sweep, False
        self.opened: Cell | None = None

    def on_mount(self) -> None:
        self.run_worker(self._follow, thread=True)

    def _follow(self) -> None:
        while not get_current_worker().cancelled_event.wait(_REFRESH_SECONDS):
            self.table.overview = self._sweep.overview()

    def tick(self) -> None:
        if self._leave_when_stopped and not self.table.overview.alive:
            self.action_leave()
        super().tick()

    def heading(self) -> Heading:
        overview = self.table.overview
        state, facts = overview.state, " · ".join(overview.summary())
        return Heading("Sweep", (self._sweep.path.resolve().name,), state, STYLES[state], facts)

    def news(self) -> News:
        outcomes = self.table.overview.outcomes
        return News(problem=outcomes.problem or self.table.row.problem, aside=outcomes.note)

    def hints(self) -> Hints:
        return (
            ("↑ ↓", "Choose"),
            ("enter", "Dashboard"),
            *([("d", "Detach")] if self.table.overview.alive else []),
        )

    def help_keys(self) -> Table:
        return self.table.keys

    def quit_question(self) -> DialogText | None:
        return QUIT if self.table.overview.alive else None

    def action_enter(self) -> None:
        quitting, self.dialog, row = self.dialog is QUIT, None, self.table.row
        try:
            if quitting:
                self._sweep.ask_to_stop()
                self._leave_when_stopped = True
                self.say("Saving and stopping every cell…")
            elif self._sweep.run(row.cell).exists():
                self._sweep.run(row.cell).settings()
                self.opened = row.cell
                self.action_leave()
            else:
                self.say("That cell has no run yet.")
        except UserError as error:
            self.say(str(error))
