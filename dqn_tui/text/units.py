"""Counts, sizes and durations as people type and read them."""

import os
import re
import shlex
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

_COUNT = re.compile(
    r"([+-]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,2})?)\s*([kmb]?)"
)
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}


def parse_count(text: str) -> int:
    """A whole number typed as `50M`, `250k`, `1e6`, `1_000_000` or `1,000,000`; else ValueError."""
    text = text.strip().lower()
    # `1.000` is one to some people and a thousand to others.
    if (match := _COUNT.fullmatch(text)) and not re.fullmatch(r"\d+\.\d{3}", text):
        value = Decimal(match[1].replace(",", "")) * _SCALES[match[2]]
        if value == int(value):
            return int(value)
    raise ValueError(text)


def count(value: float) -> str:
    """Three significant digits: 950, 12.3k, 1.24M."""
    rounded = float(f"{value:.3g}")
    for suffix, scale in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(rounded) >= scale:
            return f"{rounded / scale:g}{suffix}"
    return f"{rounded:g}"


def brief(value: float) -> str:
    """Any measurement in a few characters: 0.0042, 1.87, 412, 12.3k."""
    return count(value) if 1 <= abs(value) < 1e12 else f"{value + 0:.2g}"


def score(value: float) -> str:
    """A game score: one decimal while that matters."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 1) + 0:g}"


def size(byte_count: float) -> str:
    return f"{byte_count / 1e9:,.1f} GB" if byte_count >= 1e9 else f"{byte_count / 1e6:.0f} MB"


def duration(seconds: float) -> str:
    """The two largest units: 45 s, 12 min, 1 h 23 min, 3 d 4 h."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 48:
        return f"{hours // 24} d {hours % 24} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def printable(text: str) -> str:
    """Text from a file name or a log, with nothing in it that a terminal would act on."""
    return "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else "?" for c in text)


def shell_word(path: object) -> str:
    """A name that can be pasted into a shell, even one that cannot be printed."""
    if (name := str(path)).isprintable():
        return shlex.quote(f"./{name}" if name.startswith("-") else name)
    escaped = (chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\x{b:02x}" for b in os.fsencode(name))
    return f"$'{''.join(escaped)}'"


def table(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """Lines with the columns aligned, each by its `<` or `>`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{{:{alignment}{width}}}" for alignment, width in zip(alignments, widths, strict=True)]
    return ["  ".join(formats).format(*row).rstrip() for row in rows]
