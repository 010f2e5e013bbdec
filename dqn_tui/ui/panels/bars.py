"""The single lines above and below the panels."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from dqn_tui.runs.messages import Notice
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Canvas, Line, on_change, width_of

_FRESH_SECONDS = 10


class Heading(NamedTuple):
    name: str
    details: tuple[str, ...]  # the first is the first to go when there is no room
    state: str
    style: Style
    facts: str


class News(NamedTuple):
    notices: tuple[Notice, ...] = ()
    problem: str = ""
    caveat: str = ""  # stands for as long as it is true
    aside: str = ""  # likewise, but quietly and last


class Header(Canvas):
    @on_change
    def draw(self, heading: Heading) -> None:
        badge = Segment(f" {heading.state} ", heading.style + Style(bold=True, reverse=True))
        facts, fewer = heading.facts + " ", heading.details[1:]
        terse = facts.removeprefix("step ")
        for details, right in ((heading.details, facts), (fewer, facts), (fewer, terse), ((), terse)):
            left = [
                Segment(f" {units.printable(heading.name)}", look.STRONG),
                Segment("".join(f" · {units.printable(d)}" for d in details), look.QUIET),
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
    """A problem, if there is one. Otherwise fresh news, the caveat, and older news, as they fit."""

    @on_change
    def draw(self, latest: News, own: Notice | None, now: float) -> None:
        def stamped(notice: Notice, style: Style) -> Segment:
            return Segment(f"{time.strftime('%H:%M', time.localtime(notice.time))} {notice.text}", style)

        own = own if own and now - own.time < _FRESH_SECONDS else None
        notices = [notice for notice in reversed(latest.notices) if not own or notice.text != own.text]
        news = [stamped(notice, look.QUIET) for notice in notices]
        parts = [Segment(latest.problem, look.RED)] if latest.problem else []
        if own and (not notices or own.time > notices[0].time):
            parts.insert(0, Segment(own.text, look.STRONG))
        if notices and now - notices[0].time < _FRESH_SECONDS:
            parts.append(Segment(news.pop(0).text, look.TEXT))
        if latest.caveat:
            parts.append(Segment(latest.caveat, look.AMBER))
        line: Line = []
        for text, style, _ in (*parts, *news, *([Segment(latest.aside, look.QUIET)] if latest.aside else [])):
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
    @on_change
    def draw(self, keys: Sequence[tuple[str, str]]) -> None:
        """Where there is no room, hints go from the end, but for the last two."""
        while (spare := self.area.width - width_of(key_hints(keys, 0))) < 0 and len(keys) > 2:
            keys = (*keys[:-3], *keys[-2:])
        self.paint([self.fitted(key_hints(keys, max(0, min(2, spare // len(keys)))), self.area.width)])
