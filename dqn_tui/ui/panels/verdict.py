"""Whether the run is working: one line, and the evidence for a warning."""

import textwrap

from rich.segment import Segment

from dqn_tui.runs.messages import Verdict
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Canvas, Line, Panel, on_change, width_of
from dqn_tui.ui.panels.bars import key_hints

_MOST_LINES = 5


class VerdictBar(Canvas):
    @on_change
    def draw(self, verdict: Verdict | None, key: str = "") -> None:
        """`key` opens the diagnostics, and is named if there is room."""
        line: Line = []
        if verdict:
            style = look.LEVELS[verdict.level]
            line = [
                Segment(f" {verdict.level.words.capitalize()}: ", style + look.STRONG),
                Segment(units.printable(verdict.reason), style if verdict.evidence else look.QUIET),
            ]
            for words in ("Diagnostics", "More") if key else ():
                hint = key_hints([(key, words)], gap=1)
                if (spare := self.area.width - width_of([*line, *hint])) > 0:
                    line += [Segment(" " * spare, look.TEXT), *hint]
                    break
        self.paint([self.fitted(line, self.area.width)])


def evidence_lines(verdict: Verdict | None, width: int) -> list[str]:
    """Inside a frame of this width."""
    text = units.printable(verdict.evidence) if verdict else ""
    return textwrap.wrap(text, width - 4, max_lines=_MOST_LINES, placeholder="…")


class EvidencePanel(Panel):
    @on_change
    def draw(self, verdict: Verdict) -> None:
        self.border_style = look.LEVELS[verdict.level]
        body = [[Segment(f" {line}", look.TEXT)] for line in evidence_lines(verdict, self.area.width)]
        self.show("Evidence", [], body, [Segment("dqn-tui doctor RUN gives a command to try", look.QUIET)])
