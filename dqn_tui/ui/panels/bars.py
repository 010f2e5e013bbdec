"""The single lines above and below the panels."""

import time
from collections.abc import Sequence

from rich.segment import Segment
from rich.style import Style

from dqn_tui import units
from dqn_tui.runs import progress
from dqn_tui.runs.messages import Notice, Status
from dqn_tui.settings import Settings
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Canvas, Line, width_of

_FRESH_SECONDS = 10


class Header(Canvas):
    def draw(self, settings: Settings, status: Status) -> None:
        badge = Segment(f" {status.state} ", look.STATES[status.state] + Style(bold=True, reverse=True))
        facts = " · ".join(progress.summary(status, settings)) + " "
        device = [status.device] * bool(status.device)
        terse = facts.removeprefix("step ")
        for details, right in (
            ([settings.preset, *device], facts),
            (device, facts),
            (device, terse),
            ([], terse),
        ):
            left = [
                Segment(f" {settings.game}", look.STRONG),
                Segment("".join(f" · {d}" for d in details), look.QUIET),
            ]
            spare = self.area.width - width_of([*left, badge]) - len(right)
            if spare >= 2:
                break
        gap = max(1, min(3, spare // 2))
        line = [
            *left,
            Segment(" " * gap, look.TEXT),
            badge,
            Segment(" " * max(1, spare - gap) + right, look.TEXT),
        ]
        self.paint([self.fitted(line, self.area.width)])


class NoticeBar(Canvas):
    """A problem, if there is one. Otherwise fresh news, why there is no GPU, and older news, as they fit."""

    def draw(self, status: Status, own: Notice | None, now: float) -> None:
        def stamped(notice: Notice, style: Style) -> Segment:
            return Segment(f"{time.strftime('%H:%M', time.localtime(notice.time))} {notice.text}", style)

        own = own if own and now - own.time < _FRESH_SECONDS else None
        notices = [notice for notice in reversed(status.notices) if not own or notice.text != own.text]
        news = [stamped(notice, look.QUIET) for notice in notices]
        parts = [Segment(status.problem, look.RED)] * bool(status.problem)
        if own and (not notices or own.time > notices[0].time):
            parts.insert(0, Segment(own.text, look.STRONG))
        if notices and now - notices[0].time < _FRESH_SECONDS:
            parts.append(Segment(news.pop(0).text, look.TEXT))
        if status.device_note:
            parts.append(Segment(f"On the CPU: {status.device_note}.", look.AMBER))
        line: Line = []
        for text, style, _ in (*parts, *news):
            part = Segment(("   " if line else " ") + units.printable(text), style)
            if line and width_of([*line, part]) > self.area.width:
                break
            line.append(part)
        self.paint([self.fitted(line, self.area.width)])


def key_hints(keys: Sequence[tuple[str, str]], gap: int) -> Line:
    return [
        segment
        for key, action in keys
        for segment in (
            Segment(f" {key}", look.BLUE + look.STRONG),
            Segment(f" {action}{' ' * gap}", look.TEXT),
        )
    ]


class KeyBar(Canvas):
    def draw(self, keys: Sequence[tuple[str, str]]) -> None:
        spare = self.area.width - width_of(key_hints(keys, 0))
        self.paint([self.fitted(key_hints(keys, max(0, min(2, spare // len(keys)))), self.area.width)])
