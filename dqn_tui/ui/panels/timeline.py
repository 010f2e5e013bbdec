"""A run's return chart, with the steps at which it kept weights."""

from collections.abc import Sequence

from rich.segment import Segment

from dqn_tui.render.chart import MARK, Chart
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import on_change
from dqn_tui.ui.curves import Curves
from dqn_tui.ui.panels.chart import ChartPanel, forks, span


class TimelinePanel(ChartPanel):
    def __init__(self) -> None:
        super().__init__(look.GREEN)

    @on_change
    def draw(self, curves: Curves, kept: Sequence[int], step: int) -> None:
        """`step` is that of the weights in play."""
        end = max([step, *kept, *curves.recent_mean.x[-1:]])
        chart = Chart(
            line=curves.recent_mean,
            marks=curves.evaluations,
            x_end=end,
            events=[(each, ("^", "axis")) for each in (*kept, step)],
            cursor=step,
            forks=forks(curves.origin),
        )
        facts = [
            f"step {units.count(step)}",
            f"{sum(each < step for each in kept) + 1} of {len({*kept, step})}",
        ]
        legend = (
            [Segment(f"{MARK} ", look.AMBER), Segment("eval  ", look.QUIET)]
            if len(curves.evaluations.x)
            else []
        )
        body = self.chart_body(chart) or self.message("No game has ended.")
        self.show("Return", facts, body, [*legend, Segment("^ kept · ", look.QUIET), span(0, end)])
