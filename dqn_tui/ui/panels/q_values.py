"""The Q-value of each action in the step on show."""

from collections.abc import Sequence

from rich.segment import Segment

from dqn_tui.render import series
from dqn_tui.runs.messages import View
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel, bar, on_change
from dqn_tui.ui.layout import ACTION_EXTRA, action_columns

_ROOM_FOR_A_FIGURE = 10


def _value(q: float, largest: float) -> str:
    """Five characters, with as many decimals as the widest value leaves room for."""
    decimals = max(0, 4 - len(f"{largest:.0f}"))
    return f"{q:5.{decimals}f}"[:6] if abs(largest) < 9999 else f"{q:5.0e}"


def _spread(spreads: Sequence[float], action: int, roomy: bool) -> str:
    """A figure, or in one cell, a height beside that of the widest."""
    if not spreads:
        return ""
    if roomy:
        return f" ±{_value(spreads[action], max(spreads)).strip()[:4].rstrip('.'):4}"
    return series.sparks([0, *spreads])[action + 1]


class QValuesPanel(Panel):
    def __init__(self, heading: str = "Q-values", legend: str = "> best  ? random") -> None:
        super().__init__()
        self._heading, self._legend = heading, legend

    @on_change
    def draw(self, view: View | None, values: Sequence[float]) -> None:
        if not view:
            self.show(self._heading, [], [])
            return
        names, shares = view.action_names, series.shares(view.q_values)
        widest = max(view.q_values, key=lambda q: len(f"{q:.0f}"))
        columns = action_columns(names, self.inner_height)
        name_widths = [max(map(len, column)) for column in columns]
        bar_width = (self.inner_width - sum(name_widths)) // len(columns) - ACTION_EXTRA
        roomy = bar_width >= _ROOM_FOR_A_FIGURE
        body: list[Line] = [[] for _ in columns[0]]
        for column, name_width in zip(columns, name_widths, strict=True):
            for line, name in zip(body, column, strict=False):
                index = names.index(name)
                chosen = index == view.action
                accent = (look.AMBER if view.random else look.GREEN) + look.STRONG
                mark = ("?" if view.random else ">") if chosen else " "
                spread = _spread(view.spreads, index, roomy)
                line += [
                    Segment(f" {mark}{name:{name_width}} ", accent if chosen else look.TEXT),
                    *bar(shares[index], bar_width - len(spread), accent if chosen else look.BLUE),
                    Segment(f"{_value(view.q_values[index], widest):>6}", accent if chosen else look.QUIET),
                    *([Segment(spread, look.PURPLE)] if spread else []),
                ]
        value = f"V {_value(max(view.q_values), widest).strip()}"
        room = self.inner_width - len(value) - 15
        sparks = " " + series.sparks(values[-room:]) if values and room > 0 else ""
        caption = [Segment(self._legend, look.QUIET)]
        if view.spreads:
            caption += [Segment(f"  {'±' if roomy else '▄'} spread", look.PURPLE)]
        self.show(
            self._heading,
            [[Segment(value, look.TEXT), Segment(sparks, look.BLUE)]],
            self.midway(body),
            caption,
        )
