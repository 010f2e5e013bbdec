"""Charts of the loss, of average Q, and of each scalar that a part reports."""

import math

from textual.geometry import Region

from dqn_tui.config.settings import Settings
from dqn_tui.render.series import Series
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.feed import Feed
from dqn_tui.ui.pages.page import Page
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.progress import CurvePanel, loss_heading

_COLUMNS, _AT_ONCE = 2, 6
_ACCENTS = (look.ORANGE, look.PURPLE, look.BLUE, look.GREEN, look.AMBER, look.BLUE)


class ChartsPage(Page):
    keys = (("← →", f"the charts before or after these, if there are more than {_AT_ONCE}"),)
    terms = (("PART/NAME", "the mean of what that part has reported, each second"),)

    def __init__(self, settings: Settings, feed: Feed) -> None:
        self._feed, self._loss, self._first = feed, loss_heading(settings), 0
        self.panels = self._charts = [CurvePanel(accent) for accent in _ACCENTS]

    def _curves(self) -> list[tuple[str, Series, float | None]]:
        curves, last = self._feed.curves, self._feed.curves.last_train
        return [
            (self._loss, curves.loss, last.loss if last else None),
            ("Average Q", curves.average_q, last.average_q if last else None),
            *(
                (units.printable(name), series, last.scalars.get(name) if last else None)
                for name, series in curves.scalars.items()
            ),
        ]

    def arrange(self, body: Region) -> list[Region]:
        total = len(self._curves())
        self.hints = (("← →", "More"),) if total > _AT_ONCE else ()
        self._first = self._first if self._first < total else 0
        count = min(total - self._first, _AT_ONCE)
        areas: list[Region] = []
        rows = math.ceil(count / _COLUMNS)
        for row in range(rows):
            strip, body = body.split_horizontal(body.height // (rows - row))
            areas += strip.split_vertical(strip.width // 2) if len(areas) + 1 < count else [strip]
        return areas + [Region()] * (_AT_ONCE - count)

    def press(self, key: str) -> bool:
        move = {"left": -_AT_ONCE, "right": _AT_ONCE}.get(key, 0)
        if 0 <= self._first + move < len(self._curves()):
            self._first += move
        return bool(move)

    def draw(self, mode: Mode, now: float) -> None:
        for panel, curve in zip(self._charts, self._curves()[self._first :], strict=False):
            panel.draw(*curve)
