"""What a page of the explanation is made of."""

import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from dqn_tui.config import catalogue
from dqn_tui.trainer.explain.records import Screens
from dqn_tui.ui.canvas import Line
from dqn_tui.ui.slides.pen import Pen

type Drawing = Callable[[Pen, int, int], list[Line]]  # given a width and a height
_REASONS = tomllib.loads(Path(__file__).with_name("reasons.toml").read_text("utf-8"))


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


class Reason(NamedTuple):
    why: str  # the piece is there
    without: str  # what goes wrong


class Slide(msgspec.Struct, frozen=True, eq=False):
    reason: Reason
    code: str  # the file that does this, within dqn_tui
    formula: str
    entries: Sequence[Entry]
    remarks: Sequence[str]
    figures: Sequence[Figure]
    note: str = ""  # what was made up for this page, in one line


def reason(page: str, kind: str = "any", **values: object) -> Reason:
    return Reason._make(_REASONS[page][kind][part].format(**values) for part in Reason._fields)


def part_file(kind: str, name: str) -> str:
    """That of a built-in part. The others are plug-ins."""
    part = catalogue.BUILT_IN.parts[kind].get(name)
    return part.file.removeprefix("dqn_tui/") if part else "a plug-in"


def number(value: float | np.floating, signed: bool = False) -> str:
    """Four decimals, unless that would be too many digits, or none that count."""
    sign, size = "+" if signed and value else "", abs(float(value))
    form = ".1e" if 0 < size < 5e-4 or size >= 1e6 else ",.1f" if size >= 1000 else ".4f"
    return f"{float(value) + 0:{sign}{form}}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
