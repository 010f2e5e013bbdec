"""V along a game, as in the paper's Extended Data Figure 2."""

from collections.abc import Sequence

from rich.segment import Segment

from dqn_tui import units
from dqn_tui.render.chart import Cell, Chart
from dqn_tui.render.series import Series
from dqn_tui.ui import look
from dqn_tui.ui.canvas import on_change
from dqn_tui.ui.panels.chart import ChartPanel
from dqn_tui.ui.tape import Moment

STEPS_PER_CELL = 4


def _mark(moment: Moment) -> Cell:
    if moment.new_game or moment.life_lost:
        return ("|", "axis") if moment.new_game else ("x", "alarms")
    return ("+", "marks") if moment.reward > 0 else ("-", "alarms")


def _event(moment: Moment) -> list[str]:
    reward = [f"reward {'+' * (moment.reward > 0)}{units.score(moment.reward)}"] * bool(moment.reward)
    return reward + ["life lost"] * moment.life_lost + ["new game"] * moment.new_game


class ValuePanel(ChartPanel):
    def __init__(self) -> None:
        super().__init__(look.BLUE)

    @property
    def steps(self) -> int:
        """How many it has room for."""
        return STEPS_PER_CELL * max(1, self.inner_width - 5)

    @on_change
    def draw(self, moments: Sequence[Moment], cursor: Moment | None, steps_per_second: float) -> None:
        if not moments:
            self.show("Value", [], [])
            return
        # Rewards first, so that a lost life is not hidden by one in the same cell.
        eventful = sorted((moment for moment in moments if moment.eventful), key=lambda m: m.life_lost)
        chart = Chart(
            line=Series().extended([m.number for m in moments], [m.value for m in moments]),
            x_start=moments[0].number,
            x_end=moments[0].number + self.steps,
            events=[(moment.number, _mark(moment)) for moment in eventful],
            cursor=cursor.number if cursor else None,
        )
        facts = [f"V {units.brief(cursor.value)}", *_event(cursor)] if cursor else []
        legend = [
            Segment("+", look.AMBER),
            Segment(" reward  ", look.QUIET),
            Segment("x", look.RED),
            Segment(f" life lost · {self.steps / steps_per_second:.0f} s", look.QUIET),
        ]
        self.show("Value", facts, self.chart_body(chart), legend)
