"""V along a game, as in the paper's Extended Data Figure 2."""

from collections.abc import Sequence

from rich.segment import Segment

from dqn_tui.render.chart import Cell, Chart
from dqn_tui.render.series import Series
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import on_change
from dqn_tui.ui.panels.chart import ChartPanel
from dqn_tui.ui.recording import RecordedStep

STEPS_PER_CELL = 4


def _mark(step: RecordedStep) -> Cell:
    if step.new_game or step.life_lost:
        return ("|", "axis") if step.new_game else ("x", "alarms")
    return ("+", "marks") if step.reward > 0 else ("-", "alarms")


def _event(step: RecordedStep) -> list[str]:
    reward = [f"reward {'+' if step.reward > 0 else ''}{units.score(step.reward)}"] if step.reward else []
    return reward + (["life lost"] if step.life_lost else []) + (["new game"] if step.new_game else [])


class ValuePanel(ChartPanel):
    def __init__(self) -> None:
        super().__init__(look.BLUE)

    @property
    def steps(self) -> int:
        """How many it has room for."""
        return STEPS_PER_CELL * max(1, self.inner_width - 5)

    @on_change
    def draw(
        self, steps: Sequence[RecordedStep], cursor: RecordedStep | None, steps_per_second: float
    ) -> None:
        if not steps:
            self.show("Value", [], [])
            return
        # Rewards first, so that a lost life is not hidden by one in the same cell.
        eventful = sorted((step for step in steps if step.eventful), key=lambda step: step.life_lost)
        chart = Chart(
            line=Series().extended([step.number for step in steps], [step.value for step in steps]),
            x_start=steps[0].number,
            x_end=steps[0].number + self.steps,
            events=[(step.number, _mark(step)) for step in eventful],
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
