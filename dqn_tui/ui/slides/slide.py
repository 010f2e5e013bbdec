"""What a page of the explanation is made of."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import msgspec

from dqn_tui.trainer.explain.records import Screens
from dqn_tui.ui.canvas import Line
from dqn_tui.ui.slides.pen import Pen

type Drawing = Callable[[Pen, int, int], list[Line]]  # given a width and a height


class Figure(msgspec.Struct, frozen=True, eq=False):
    title: str
    content: Drawing | Screens  # two colour frames [2, height, 160, 3], or a grey screen [84, 84]
    caption: str = ""
    only: Literal["small", "large"] | None = None  # if it is for one size of terminal
    share: float = 1  # of the width, beside others


class Entry(NamedTuple):
    """One line of the arithmetic."""

    symbol: str
    meaning: str
    value: str
    result: bool = False


class Slide(msgspec.Struct, frozen=True, eq=False):
    why: str  # the piece is there
    without: str  # what goes wrong
    formula: str
    entries: Sequence[Entry]
    remarks: Sequence[str]
    figures: Sequence[Figure]
    note: str = ""  # what was made up for this page, in one line


def number(value: float, signed: bool = False) -> str:
    """Four decimals, unless that would be too many digits, or none that count."""
    sign, size = "+" if signed and value else "", abs(value)
    form = ".1e" if 0 < size < 5e-4 or size >= 1e6 else ",.1f" if size >= 1000 else ".4f"
    return f"{float(value) + 0:{sign}{form}}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
