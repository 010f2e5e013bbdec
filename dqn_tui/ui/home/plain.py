"""Seven-bit characters in place of all others, for whatever Textual's own widgets draw."""

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from dqn_tui.ui import look


def _seven_bit(text: str) -> str:
    return "".join(c if c.isascii() else "?" * cell_len(c) for c in text.translate(look.PLAIN))


class Plain(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            part if part.text.isascii() else part._replace(text=_seven_bit(part.text)) for part in segments
        ]
