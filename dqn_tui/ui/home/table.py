"""The table of runs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.style import Style
from textual.widgets import DataTable

from dqn_tui.listing.summary import READING, TREND_POINTS, UNREACHABLE, UNREADABLE, Summary
from dqn_tui.render.symbols import SPARKS
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, fit, shortened
from dqn_tui.ui.home.view import Row, name_of

_STATES: dict[str, Style] = {
    **{str(state): style for state, style in look.STATES.items()},
    "RUNNING": look.GREEN,
    "DONE": look.BLUE,
    "FAILED": look.RED,  # of a sweep
    UNREACHABLE: look.AMBER,
    UNREADABLE: look.RED,
}
_MARK, _WIDE, _LONGEST_NAME = 2, 130, 60


class Column(NamedTuple):
    title: str
    width: int
    right: bool = False  # aligned


def columns_for(width: int) -> tuple[Column, ...]:
    wide = width >= _WIDE
    others = (
        *([Column("GAME", 17), Column("PRESET", 8)] if wide else []),
        Column("STATE", 11),
        Column("VERDICT", 9),
        Column("STEP", 13 if wide else 7, right=True),
        *([Column("STEPS/S", 8, right=True)] if wide else []),
        Column("SCORE", 8 if wide else 7, right=True),
        Column(" TREND", 1 + (TREND_POINTS if width >= 100 else TREND_POINTS // 2)),
    )
    spare = width - _MARK - sum(column.width + 1 for column in others) - 1
    return (Column("RUN", max(12, min(spare, _LONGEST_NAME))), *others)


def _sparkline(trend: Sequence[float], width: int) -> str:
    count = min(width, len(trend))
    shares = (trend[round(index * (len(trend) - 1) / max(1, count - 1))] for index in range(count))
    tallest = len(SPARKS) - 2  # a whole block would run into the row above
    return "".join(SPARKS[round(share * tallest)] for share in shares)


def _progress(found: Summary, width: int) -> str:
    if found.is_sweep:
        return f"{found.done}/{found.total}" if found.total else ""
    whole = f"{units.count(found.done)} of {units.count(found.total)}"
    return "" if not found.total else whole if width > 7 else units.count(found.done)


def _cell(row: Row, column: Column) -> tuple[str, Style]:
    found = row.summary
    match column.title.strip():
        case "RUN":
            lead = "  " if row.in_sweep else {None: "", True: "+ ", False: "- "}[row.folded]
            style = look.STRONG if found.is_sweep else look.TEXT if found.present else look.QUIET
            return lead + shortened(name_of(found), column.width - len(lead)), style
        case "GAME":
            return found.game, look.QUIET
        case "PRESET":
            return found.preset, look.QUIET
        case "STATE":
            return "…" if found.state == READING else found.state, _STATES.get(found.state, look.QUIET)
        case "VERDICT" if found.verdict:
            return found.verdict.level.words, look.LEVELS[found.verdict.level]
        case "STEP":
            return _progress(found, column.width), look.TEXT
        case "STEPS/S" if found.steps_per_second:
            return f"{found.steps_per_second:,.0f}", look.TEXT
        case "SCORE" if found.score is not None:
            exact = units.score(found.score)
            return exact if len(exact) <= column.width else units.brief(found.score), look.STRONG
        case "TREND":
            return " " + _sparkline(found.trend, column.width - 1), look.BLUE
    return "", look.TEXT


def _aligned(text: str, style: Style, column: Column) -> Line:
    room = " " * (column.width - cell_len(text)) if column.right else ""
    return [*fit([Segment(room + text, style)], column.width), Segment(" ")]


class _Line(NamedTuple):
    """A whole row as one cell, drawn only when it is seen. `DataTable` takes as long over each cell."""

    row: Row
    columns: tuple[Column, ...]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        yield Segment(" *" if self.row.marked else "  ", look.AMBER + look.STRONG)
        for column in self.columns:
            yield from _aligned(*_cell(self.row, column), column)


class RunTable(DataTable[_Line], can_focus=False):
    """The app moves its cursor. A table that gains or loses the focus draws every row again."""

    def __init__(self) -> None:
        super().__init__(cursor_type="row", cell_padding=0)
        self.shown: Sequence[Row] = ()
        self._width = 0

    @property
    def chosen(self) -> Row | None:
        return self.shown[self.cursor_row] if self.shown else None

    def show(self, rows: Sequence[Row], width: int, go_to: Path | None = None) -> None:
        """The cursor stays with its run as the order changes, unless it is at the top."""
        cursor, chosen = self.cursor_row, self.chosen
        go_to = go_to or (chosen.summary.path if chosen and cursor else None)
        columns, before, self.shown = columns_for(width), self.shown, rows
        if width != self._width:
            self._width, before = width, ()
            self.clear(columns=True)
            titles = (_aligned(column.title, look.TEXT, column) for column in columns)
            self.add_column(
                " " * _MARK + "".join(part.text for title in titles for part in title), width=width, key=""
            )
        elif len(rows) < len(before):
            top, before = self.scroll_y, ()
            self.clear()
            self.scroll_y = self.scroll_target_y = top
        for index, row in enumerate(rows):
            if index >= len(before):
                self.add_row(_Line(row, columns), key=str(index))
            elif row != before[index]:
                self.update_cell(str(index), "", _Line(row, columns))
        cursor = next((index for index, row in enumerate(rows) if row.summary.path == go_to), cursor)
        if cursor != self.cursor_row:
            self.move_cursor(row=cursor)
