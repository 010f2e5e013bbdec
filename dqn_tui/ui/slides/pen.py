"""Words and pictures as rows of cells, in what the terminal can show."""

import re
import textwrap
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from dqn_tui.render import blocks, palette, shrink
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line

_DIGITS, _RAISED = "0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"
_SPELLED = str.maketrans(
    {"φ": "phi", "θ": "theta", "γ": "gamma", "ε": "eps", "δ": "delta", "τ": "tau", "π": "pi", "α": "alpha"}
    | {"β": "beta", "Σ": "sum", "√": "sqrt", "∇": "grad ", "←": "<-", "→": "->", "±": "+-", "‖": "||"}
    | dict(zip(f"′⁻−·×…↑↓{_RAISED}", f"'--*x~^v{_DIGITS}", strict=True))
)
GLUE = "\N{NO-BREAK SPACE}"


def raised(power: int) -> str:
    """As an exponent. That of 1 is left out."""
    return "" if power == 1 else str(power).translate(str.maketrans(_DIGITS, _RAISED))


class Pen(NamedTuple):
    plain: bool  # pictures in seven-bit characters
    symbols: bool  # Greek letters, and not their names
    depth: int = 16  # of colour

    def spell(self, text: str) -> str:
        text = units.printable(text)
        return text if self.symbols else re.sub(f"([{_RAISED}]+)", r"^\1", text).translate(_SPELLED)

    def wrap(self, text: str, width: int) -> list[str]:
        """What is in brackets stays on one line, if it is short."""
        glued = re.sub(r"\([^()]{,20}\)", lambda found: found[0].replace(" ", GLUE), self.spell(text))
        return [row.replace(GLUE, " ") for row in textwrap.wrap(glued, max(1, width), break_on_hyphens=False)]

    def paragraph(self, text: str, width: int, style: Style = look.TEXT) -> list[Line]:
        return [[Segment(row, style)] for row in self.wrap(text, width)]

    def labelled(self, label: Segment, text: str, width: int, style: Style = look.TEXT) -> list[Line]:
        """`text` hangs beside its label."""
        indent = Segment(" " * len(label.text), look.TEXT)
        rows = self.wrap(text, width - len(label.text))
        return [[indent if y else label, Segment(row, style)] for y, row in enumerate(rows)]

    def picture(self, picture: shrink.Picture) -> list[Line]:
        colours = palette.for_terminal(picture.colours, self.depth)
        rows = blocks.ascii_art(picture) if self.plain else blocks.blocks(picture)
        return [
            [Segment(text, look.style(colours[ink], colours[paper])) for text, ink, paper in row]
            for row in rows
        ]
