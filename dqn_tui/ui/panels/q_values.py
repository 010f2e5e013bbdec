"""The Q-value of each action in the moment on show."""

import math
from collections.abc import Sequence

from rich.segment import Segment

from dqn_tui.runs.messages import View
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel, bar, width_of
from dqn_tui.ui.layout import ACTION_EXTRA, action_columns


def _value(q: float, largest: float) -> str:
    """Five characters, with as many decimals as the widest value leaves room for."""
    decimals = max(0, 4 - len(f"{largest:.0f}"))
    return f"{q:5.{decimals}f}"[:6] if abs(largest) < 9999 else f"{q:5.0e}"


def _shares(values: Sequence[float]) -> list[float]:
    """Where each stands between the lowest and the highest. Q-values differ by only a few percent."""
    low, span = min(values), max(values) - min(values)
    return [(value - low) / span if 0 < span < math.inf and math.isfinite(value) else 0 for value in values]


class QValuesPanel(Panel):
    def draw(self, view: View | None, values: Sequence[float]) -> None:
        if not view:
            self.show("Q-values", [], [])
            return
        names, shares = view.action_names, _shares(view.q_values)
        widest = max(view.q_values, key=lambda q: len(f"{q:.0f}"))
        columns = action_columns(names, self.inner_height)
        name_widths = [max(map(len, column)) for column in columns]
        bar_width = (self.inner_width - sum(name_widths)) // len(columns) - ACTION_EXTRA
        body: list[Line] = [[] for _ in columns[0]]
        for column, name_width in zip(columns, name_widths, strict=True):
            for line, name in zip(body, column, strict=False):
                index = names.index(name)
                chosen = index == view.action
                accent = (look.AMBER if view.random else look.GREEN) + look.STRONG
                mark = ("?" if view.random else ">") if chosen else " "
                line += [
                    Segment(f" {mark}{name:{name_width}} ", accent if chosen else look.TEXT),
                    *bar(shares[index], bar_width, accent if chosen else look.BLUE),
                    Segment(f"{_value(view.q_values[index], widest):>6}", accent if chosen else look.QUIET),
                ]
        value = [Segment(f"V {_value(max(view.q_values), widest).strip()} ", look.TEXT)]
        recent = values[-max(1, min(len(values), self.inner_width - width_of(value) - 14)) :] or [0]
        sparks = "".join(look.SPARKS[round(share * (len(look.SPARKS) - 1))] for share in _shares(recent))
        caption = [Segment("> best  ? random", look.QUIET)]
        self.show("Q-values", [[*value, Segment(sparks, look.BLUE)]], self.midway(body), caption)
