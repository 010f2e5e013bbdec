"""The one chart widget."""

from collections.abc import Sequence

from rich.segment import Segment
from rich.style import Style

from dqn_tui.render import chart
from dqn_tui.runs.lineage import Origin
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel

COLOURS = (
    *(look.BLUE, look.ORANGE, look.GREEN, look.PURPLE, look.AMBER, look.RED),
    *(look.style(number) for number in (69, 170, 106, 137)),
)


def span(first_step: float, last_step: float) -> Segment:
    """The x axis, in words for the frame: a row of ticks would take a quarter of a small chart."""
    return Segment(f"steps {units.count(first_step)}-{units.count(last_step)}", look.QUIET)


def forks(origin: Origin | None) -> Sequence[tuple[float, chart.Role]]:
    """A run that only took another's weights began at 0, and has no mark."""
    return [(origin.step, "level")] if origin and origin.step else []


class ChartPanel(Panel):
    def __init__(self, accent: Style) -> None:
        super().__init__()
        self.roles: dict[chart.Role, Style] = {
            "dots": look.BORDER,
            "line": accent + look.STRONG,
            "marks": look.AMBER,
            "axis": look.QUIET,
            "level": look.QUIET,
            "alarms": look.RED + look.STRONG,
            "cursor": look.STRONG,
            "behind": look.style(66),
            **dict(enumerate(COLOURS)),
            **{chart.shade(number): colour + Style(dim=True) for number, colour in enumerate(COLOURS)},
        }

    def chart_body(self, data: chart.Chart, height: int | None = None) -> list[Line]:
        rows = chart.draw(data, self.inner_width, self.inner_height if height is None else height)
        table = chart.PLAIN if self.plain else {}
        return [[Segment(text.translate(table), self.roles[role]) for text, role in row] for row in rows]
