"""The screen of `dqn-tui compare`."""

from textual.app import ComposeResult
from textual.worker import get_current_worker

from dqn_tui.ui import look
from dqn_tui.ui.columns import SCORE
from dqn_tui.ui.comparison import Comparison
from dqn_tui.ui.pages.compare import ComparePage
from dqn_tui.ui.pages.page import Hints
from dqn_tui.ui.panels.bars import Heading, News
from dqn_tui.ui.panels.dialog import Table
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.viewer import Viewer


class CompareScreen(Viewer):
    def __init__(self, runs: Comparison, mode: Mode = "blocks", metric: str = SCORE) -> None:
        self._runs, self._page = runs, ComparePage(runs, metric)
        super().__init__((self._page,), mode)

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self._page.table

    def on_mount(self) -> None:
        self.run_worker(lambda: self._runs.follow(lambda: get_current_worker().is_cancelled), thread=True)

    def press(self, key: str) -> bool:
        with self._runs.giving_way():
            if taken := super().press(key):
                self.tick()
        return taken

    def heading(self) -> Heading:
        runs, shown = self._runs, self._runs.shown
        live, read = sum(s.status.state.alive for s in shown), sum(s.whole for s in shown)
        if read < len(shown):
            state = ("READING", look.BLUE)
        else:
            state = (f"{live} LIVE", look.GREEN) if live else ("STORED", look.QUIET)
        facts = [f"{len(shown)} run{'s' if shown[1:] else ''}"]
        if runs.game and len(runs.views) > 1:
            games = [game for game in runs.views if game]
            facts.append(f"game {games.index(runs.game) + 1} of {len(games)}")
        return Heading("Compare", (runs.game or "all games",), *state, " · ".join(facts))

    def news(self) -> News:
        notes, table = self._runs.notes, self._page.table
        if not all(source.whole for source in self._runs.shown):
            aside = "The curves are from a sample until the histories have been read."
        else:
            aside = "c shows more columns." if table.has_more_columns else ""
        more = f"{len(notes)} runs cannot be read. " if notes[1:] else ""
        return News(caveat=more + notes[0] if notes else "", aside=aside)

    def hints(self) -> Hints:
        games = (("g", "Game"),) if len(self._runs.views) > 1 else ()
        return (*games, ("↑ ↓", "Run"), *self._page.hints, ("s", "Seeds"), ("space", "Hide"), ("f", "Full"))

    def help_keys(self) -> Table:
        return (*self._page.keys, ("r", "plain ASCII, or not"))

    def action_render(self) -> None:
        self.mode = "blocks" if self.mode == "ascii" else "ascii"
