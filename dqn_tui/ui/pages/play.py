"""The game that a person plays, with their standing and an agent's advice."""

from textual.geometry import Region

from dqn_tui.atari import scores
from dqn_tui.runs.messages import View
from dqn_tui.ui import layout
from dqn_tui.ui.pages.page import Page
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.game_and_q_values import GameAndQValues
from dqn_tui.ui.panels.q_values import QValuesPanel
from dqn_tui.ui.panels.standings import StandingsPanel


class PlayPage(Page):
    hints = (("← → ↑ ↓", "Move"), ("space", "Fire"), ("f", "Keep firing"), ("x", "Stop"), ("p", "Pause"))
    keys = (
        ("← → ↑ ↓", "move, as do w a s d; a tap lasts up to half a second"),
        ("shift+←", "nudge for one step, in any direction"),
        ("7 9 1 3", "diagonals; or press two directions together"),
        ("space", "fire, and keep moving while you do"),
        ("f", "keep the button down, or let it go"),
        ("x", "stop moving"),
        ("p", "pause, or go on"),
        ("enter", "a new game, when this one is over"),
    )
    terms = (
        ("Standings", "your scores beside those that the paper reports"),
        ("Advice", "the Q-values of the agent, if you named one"),
    )

    def __init__(self, paper: scores.Reference | None, first: View) -> None:
        self.paper, self.view, self.stick = paper, first, "NOOP"
        self.finished: tuple[float, ...] = ()
        self._screen = GameAndQValues(QValuesPanel("Advice", "> its choice"))
        self._standings = StandingsPanel()
        self.panels = (self._screen.game, self._standings, self._screen.q_values)

    def arrange(self, body: Region) -> layout.LargeGame:
        return layout.large_game(body, self.view.action_names if self.view.q_values else ())

    def draw(self, mode: Mode, now: float) -> None:
        self._screen.draw(self.view, (), mode, now)
        self._standings.draw(self.paper, self.view.score, self.finished, self.stick)
