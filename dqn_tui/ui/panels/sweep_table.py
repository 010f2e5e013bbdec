"""The table of a sweep's cells."""

from collections.abc import Sequence

from rich.segment import Segment
from rich.style import Style

from dqn_tui.sweeps import directory
from dqn_tui.sweeps.directory import Row
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel, bar, fit, on_change, shortened

STYLES: dict[str, Style] = {
    **{str(state): style for state, style in look.STATES.items()},
    directory.RUNNING: look.GREEN,
    directory.QUEUED: look.QUIET,
    directory.SCORING: look.PURPLE,
    directory.DONE: look.BLUE,
    directory.FAILED: look.RED,
}
_STATE, _STEPS, _SPEED, _SCORE, _LEAST_BAR = 11, 7, 8, 9, 6


class SweepTable(Panel):
    @property
    def room(self) -> int:
        return max(1, self.inner_height - 1)

    @on_change
    def draw(self, rows: Sequence[Row], first: int, chosen: int) -> None:
        spare = self.inner_width - (_STATE + _STEPS + _SPEED + _SCORE + 4)
        name_width = min(max(len(row.cell.name) for row in rows) + 1, spare - _LEAST_BAR)
        bar_width = spare - name_width
        heads = f"{'STEP':>{bar_width + _STEPS}}{'STEPS/S':>{_SPEED}}{'SCORE':>{_SCORE}}"
        body: list[Line] = [[Segment(f"  {'CELL':{name_width}} {'STATE':{_STATE}}{heads}", look.QUIET)]]
        for index, row in enumerate(rows[first : first + self.room], first):
            style, text = STYLES[row.state], look.STRONG if index == chosen else look.TEXT
            line = [
                Segment(" >" if index == chosen else "  ", look.BLUE + look.STRONG),
                Segment(f"{shortened(units.printable(row.cell.name), name_width):{name_width}} ", text),
                Segment(f"{row.state:{_STATE}}", style),
            ]
            if row.problem:
                room = bar_width + _STEPS + _SPEED + _SCORE
                body.append([*line, *fit([Segment(units.printable(row.problem), look.RED)], room)])
                continue
            speed = f"{row.steps_per_second:,.0f}" if row.steps_per_second else ""
            score = "" if row.score is None else units.score(row.score)
            line += [
                *bar(row.step / row.cell.settings.steps, bar_width, style),
                Segment(f"{units.count(row.step) if row.step else '':>{_STEPS}}{speed:>{_SPEED}}", text),
                Segment(f"{score:>{_SCORE}}", text if row.state == directory.DONE else look.QUIET),
            ]
            body.append(line)
        self.show("Cells", [], body, [Segment(f"{chosen + 1} of {len(rows)}", look.QUIET)])
