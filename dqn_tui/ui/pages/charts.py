"""Charts of the loss, of average Q, and of each scalar that a part reports."""

import math

from textual.geometry import Region

from dqn_tui.config.settings import Settings
from dqn_tui.render.series import Series
from dqn_tui.runs.scalars import is_measurement
from dqn_tui.ui import columns, look
from dqn_tui.ui.feed import Feed
from dqn_tui.ui.pages.page import Page
from dqn_tui.ui.panels.dialog import Table
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.progress import CurvePanel, loss_heading

_COLUMNS, _AT_ONCE = 2, 6
_ACCENTS = (look.ORANGE, look.PURPLE, look.BLUE, look.GREEN, look.AMBER, look.BLUE)


class ChartsPage(Page):
    keys: Table = (
        ("↑ ↓ tab", "choose a chart"),
        ("f", "that chart on the whole screen, with a cursor and zoom"),
        ("← →", f"the charts before or after these, if there are more than {_AT_ONCE}"),
    )
    terms: Table = (("PART/NAME", "the mean of what that part has reported, each second"),)

    def __init__(self, settings: Settings, feed: Feed) -> None:
        self._feed, self._loss, self._chosen = feed, loss_heading(settings), 0
        self.panels = self._charts = [CurvePanel(accent) for accent in _ACCENTS]

    def curves(self) -> list[tuple[str, str, Series, float | None]]:
        """Each chart's metric, heading, series and newest value."""
        curves, last = self._feed.curves, self._feed.curves.last_train
        return [
            ("loss", self._loss, curves.loss, last.loss if last else None),
            ("average_q", "Average Q", curves.average_q, last.average_q if last else None),
            *(
                (name, columns.title(name), series, last.scalars.get(name) if last else None)
                for name, series in curves.scalars.items()
                if not is_measurement(name)
            ),
        ]

    @property
    def metric(self) -> str:
        """Of the chosen chart."""
        return next((curve[0] for curve in self.curves()[self._chosen :]), "loss")

    @property
    def _first(self) -> int:
        return self._chosen - self._chosen % _AT_ONCE

    def arrange(self, body: Region) -> list[Region]:
        total = len(self.curves())
        self.hints = (
            ("↑ ↓", "Choose"),
            ("f", "Full screen"),
            *([("← →", "More")] if total > _AT_ONCE else []),
        )
        self._chosen = self._chosen if self._chosen < total else 0
        count = min(total - self._first, _AT_ONCE)
        areas: list[Region] = []
        rows = math.ceil(count / _COLUMNS)
        for row in range(rows):
            strip, body = body.split_horizontal(body.height // (rows - row))
            areas += strip.split_vertical(strip.width // 2) if len(areas) + 1 < count else [strip]
        return areas + [Region()] * (_AT_ONCE - count)

    def press(self, key: str) -> bool:
        moves = dict.fromkeys(("up", "shift+tab"), self._chosen - 1)
        moves |= dict.fromkeys(("down", "tab"), self._chosen + 1)
        moves |= {"left": self._first - _AT_ONCE, "right": self._first + _AT_ONCE}
        if 0 <= moves.get(key, -1) < len(self.curves()):
            self._chosen = moves[key]
        return key in moves

    def draw(self, mode: Mode, now: float) -> None:
        shown = zip(self._charts, self.curves()[self._first :], strict=False)
        for number, (panel, (_, heading, series, newest)) in enumerate(shown, self._first):
            panel.draw(heading, series, newest, self._feed.curves.origin, number == self._chosen)
