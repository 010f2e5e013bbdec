"""The table under a comparison's chart."""

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual.coordinate import Coordinate
from textual.geometry import Region
from textual.widgets import DataTable

from dqn_tui.ui import look

type Row = tuple[Style, Sequence[str]]  # the style is that of its first cell


class SetUpTable(DataTable[Text]):
    """The page has the keys, since the chart shares them."""

    can_focus = False
    ALLOW_SELECT = False
    DEFAULT_CSS = """
    SetUpTable, SetUpTable:ansi {
        layer: panels;
        position: absolute;
        width: 0;
        height: 0;
        scrollbar-size: 0 0;
        background: ansi_default;
        color: ansi_default;
        & > .datatable--header { background: ansi_default; color: ansi_default; text-style: bold; }
        & > .datatable--fixed, & > .datatable--even-row { background: ansi_default; color: ansi_default; }
        & > .datatable--cursor, & > .datatable--fixed-cursor {
            background: ansi_default;
            color: ansi_default;
            text-style: reverse;
        }
    }
    """

    def __init__(self) -> None:
        super().__init__(cursor_type="row", cursor_foreground_priority="renderable", fixed_columns=1)
        self._area, self._plain = Region(), False
        self._heads: Sequence[tuple[str, int]] = ()
        self._rows: Sequence[Row] = ()

    def place(self, area: Region) -> None:
        if area != self._area:
            self._area = area
            self.styles.offset, self.styles.width, self.styles.height = area.offset, area.width, area.height

    @property
    def has_more_columns(self) -> bool:
        return bool(self._area) and self.scroll_x < self.max_scroll_x

    def turn(self) -> None:
        """To the columns on the right, or from the last back to the first."""
        self.scroll_to(self.scroll_x + self._area.width // 2 if self.has_more_columns else 0, animate=False)

    def draw(self, heads: Sequence[tuple[str, int]], rows: Sequence[Row], chosen: int, plain: bool) -> None:
        """`heads` are each column's name and least width. Only the cells that differ are touched."""

        def cell(text: str, style: Style = look.TEXT) -> Text:
            return Text(text.translate(look.PLAIN) if plain else text, style, no_wrap=True, end="")

        heads = [
            (name, max(least, len(name), *(Text(cells[n]).cell_len for _, cells in rows)))
            for n, (name, least) in enumerate(heads)
        ]
        if (heads, len(rows), plain) != (self._heads, len(self._rows), self._plain):
            self.clear(columns=True)
            for name, width in heads:
                self.add_column(cell(name), width=width)
            self.add_rows([cell(cells[0], style), *map(cell, cells[1:])] for style, cells in rows)
        else:
            for y, ((style, cells), (old_style, old)) in enumerate(zip(rows, self._rows, strict=True)):
                for x, text in enumerate(cells):
                    if text != old[x] or (not x and style != old_style):
                        self.update_cell_at(Coordinate(y, x), cell(text, look.TEXT if x else style))
        self._heads, self._rows, self._plain = heads, rows, plain
        if self.cursor_row != chosen:
            self.move_cursor(row=chosen)
