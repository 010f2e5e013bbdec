"""The one chart widget."""

from rich.segment import Segment
from rich.style import Style

from dqn_tui.render import chart
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel


def span(first_step: float, last_step: float) -> Segment:
    """The x axis, in words for the frame: a row of ticks would take a quarter of a small chart."""
    return Segment(f"steps {units.count(first_step)}-{units.count(last_step)}", look.QUIET)


class ChartPanel(Panel):
    def __init__(self, accent: Style) -> None:
        super().__init__()
        self._roles = {
            "dots": look.BORDER,
            "line": accent + look.STRONG,
            "marks": look.AMBER,
            "axis": look.QUIET,
            "level": look.QUIET,
            "alarms": look.RED + look.STRONG,
            "cursor": look.STRONG,
        }

    def chart_body(self, data: chart.Chart, height: int | None = None) -> list[Line]:
        rows = chart.draw(data, self.inner_width, self.inner_height if height is None else height)
        return [[Segment(text, self._roles[role]) for text, role in row] for row in rows]
