"""Widgets that send the terminal only the rows that changed, and only when asked to."""

import functools
import textwrap
from collections.abc import Callable, Sequence
from typing import Concatenate

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from dqn_tui.ui import look
from dqn_tui.ui.terminal.answers import Graphics

Line = list[Segment]
_STYLE_BYTES = 26  # about what the terminal is sent for each segment, besides its text


def width_of(line: Line) -> int:
    return sum(cell_len(segment.text) for segment in line)


def fit(line: Line, width: int) -> Line:
    """Padded or cut to exactly `width` cells."""
    if width_of(line) > width > 0:
        return [*Segment.adjust_line_length(line, width - 1), Segment("…", look.QUIET)]
    return Segment.adjust_line_length(line, max(0, width), look.TEXT)


def shortened(name: str, width: int) -> str:
    """The middle goes, since names of one kind differ at their start or at their end."""
    start = width // 3
    return name if len(name) <= width else f"{name[:start]}…{name[start + 1 - width :]}"


def centred(line: Line, width: int) -> Line:
    return [Segment(" " * ((width - width_of(line)) // 2), look.TEXT), *line]


def bar(fraction: float, width: int, style: Style) -> Line:
    filled = round(max(0, min(1, fraction)) * width)
    return [Segment("━" * filled, style), Segment("─" * (width - filled), look.BORDER)]


def on_change[C: Canvas, **P](
    draw: Callable[Concatenate[C, P], None],
) -> Callable[Concatenate[C, P], bool]:
    """Makes a canvas's method draw unless that would repeat the last call, and say whether it did."""

    @functools.wraps(draw)
    def guarded(canvas: C, /, *args: P.args, **kwargs: P.kwargs) -> bool:
        call = (draw, canvas.plain, canvas.graphics, args, kwargs)
        # A panel that is still being sent is left to finish, or a slow link would never show it whole.
        if canvas.last_call is not None and (canvas.behind or canvas.last_call == call):
            return False
        draw(canvas, *args, **kwargs)
        canvas.last_call = call
        return True

    return guarded


class Canvas(Widget):
    """`paint` says what should be on screen, and `flush` sends it. Text is never read as markup."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.plain = False  # use seven-bit characters only
        self.graphics: Graphics | None = None  # how the terminal draws pixels, if it does
        self.area = Region()
        self.last_call: object = None
        self._shown: dict[int, Line] = {}
        self._unsent: dict[int, Line] = {}
        self._strips: dict[int, tuple[Line | None, Strip]] = {}  # each with the line that it was made of

    @property
    def behind(self) -> bool:
        return bool(self._unsent)

    def place(self, area: Region) -> None:
        """An empty area hides it. Hiding a widget would reorder them all, and Textual would send them all."""
        if area != self.area:
            self.area, self._unsent, self.last_call = area, {}, None
            self._shown.clear()
            self.styles.offset, self.styles.width, self.styles.height = area.offset, area.width, area.height

    def paint(self, lines: Sequence[Line]) -> None:
        """Replaces whatever has not been sent yet, so pictures are dropped and never queued."""
        self._unsent = {y: line for y, line in enumerate(lines) if line != self._shown.get(y)}

    def flush(self, allowance: float) -> int:
        """Send changed rows until about `allowance` bytes are spent, and say how many were."""
        spent, regions = 0, []
        while self._unsent and spent < allowance:
            y = next(iter(self._unsent))
            line = self._shown[y] = self._unsent.pop(y)
            spent += sum(len(segment.text.encode()) + _STYLE_BYTES for segment in line)
            regions.append(Region(0, y, self.area.width, 1))
        if regions:
            self.refresh(*regions)
        return spent

    def render_line(self, y: int) -> Strip:
        if y not in self._shown:
            return Strip.blank(self.size.width, look.TEXT)
        return Strip([segment for segment in self._shown[y] if segment.text], self.area.width)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual asks for every row between those that changed. Its own styling is skipped, for speed."""
        return [self._filtered(y).crop_extend(crop.x, crop.right, look.TEXT) for y in crop.line_range]

    def _filtered(self, y: int) -> Strip:
        line = self._shown.get(y)
        if y not in self._strips or self._strips[y][0] is not line:
            strip = self.render_line(y)
            for each in self.get_line_filters():
                strip = strip.apply_filter(each, self.styles.background)
            self._strips[y] = line, strip
        return self._strips[y][1]

    def fitted(self, line: Line, width: int) -> Line:
        line = fit(line, width)
        return [Segment(text.translate(look.PLAIN), style) for text, style, _ in line] if self.plain else line


class Panel(Canvas):
    """A canvas in a frame. The frame is drawn here: Textual repaints a whole widget for a new title."""

    border_style = look.BORDER

    @property
    def inner_width(self) -> int:
        return max(0, self.area.width - 2)

    @property
    def inner_height(self) -> int:
        return max(0, self.area.height - 2)

    def show(
        self,
        name: str,
        facts: Sequence[Line | str],
        body: Sequence[Line],
        caption: Line | None = None,
        exact: bool = False,
    ) -> None:
        """The title is `name` and as many `facts` as fit. With `exact`, the body's rows go in untouched."""
        width, style = self.inner_width, self.border_style
        title = [Segment(f" {name} ", look.STRONG)]
        for fact in facts:
            words = [Segment(fact, look.TEXT)] if isinstance(fact, str) else fact
            longer = [*title, Segment("─ ", style), *words, Segment(" ", style)]
            title = longer if width_of(longer) <= width else title
        caption = (
            [Segment(" ", style), *caption, Segment(" ", style)]
            if caption and width_of(caption) + 2 <= width
            else []
        )
        top = [Segment("╭", style), *title, Segment("─" * (width - width_of(title)) + "╮", style)]
        bottom = [Segment("╰" + "─" * (width - width_of(caption)), style), *caption, Segment("╯", style)]
        side = self.fitted([Segment("│", style)], 1)
        rows = [*body[: self.inner_height], *([[]] * (self.inner_height - len(body)))]
        middle = [[*side, *(row if exact and row else self.fitted(row, width)), *side] for row in rows]
        self.paint([self.fitted(top, width + 2), *middle, self.fitted(bottom, width + 2)])

    def midway(self, body: Sequence[Line]) -> list[Line]:
        """`body`, moved down to the middle of the panel."""
        return [*([] for _ in range((self.inner_height - len(body)) // 2)), *body]

    def message(self, text: str, style: Style = look.QUIET) -> list[Line]:
        """A body of wrapped text in the middle of the panel."""
        lines = textwrap.wrap(text, max(1, self.inner_width - 2), break_on_hyphens=False)
        return self.midway([centred([Segment(line, style)], self.inner_width) for line in lines])
