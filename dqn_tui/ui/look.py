"""Colours and characters.

The dashboard keeps the terminal's own background and text colour. Its accents are mid-tones of the
256-colour palette, which read on a dark background and on a light one.
"""

import functools

from rich.color import Color
from rich.style import Style

from dqn_tui.render.symbols import MARK, SPARKS, TRUE_COLOUR, Colour
from dqn_tui.runs.messages import Level, State

TEXT = Style()
STRONG = Style(bold=True)
QUIET = Style(color="color(245)")
BORDER = Style(color="color(242)")
BLUE = Style(color="color(38)")
GREEN = Style(color="color(35)")
AMBER = Style(color="color(178)")
PURPLE = Style(color="color(135)")
ORANGE = Style(color="color(209)")
RED = Style(color="color(197)")

STATES = {
    State.STARTING: QUIET,
    State.WARMING_UP: BLUE,
    State.COMPILING: BLUE,
    State.TRAINING: GREEN,
    State.PAUSED: AMBER,
    State.EVALUATING: PURPLE,
    State.STOPPING: AMBER,
    State.STALLED: RED,
    State.FINISHED: GREEN,
    State.STOPPED: QUIET,
    State.CRASHED: RED,
}
LEVELS = {Level.TOO_EARLY: BLUE, Level.HEALTHY: GREEN, Level.WARNING: AMBER, Level.FAILING: RED}

_DEPTHS = {"truecolor": TRUE_COLOUR, "256": 256}
_BRAILLE_TOP, _BRAILLE_BOTTOM = 0b00011011, 0b11100100

# For the ASCII mode and the Linux console: one seven-bit character for each that the panels use.
PLAIN = str.maketrans(f"╭╮╰╯─│╌·…±×━←→↑↓{MARK}{SPARKS}", "++++-|--~~x=<>^v*__..--=#") | {
    0x2800 + dots: ord(" '.:"[bool(dots & _BRAILLE_TOP) + 2 * bool(dots & _BRAILLE_BOTTOM)])
    for dots in range(256)
}


def depth(colour_system: str | None) -> int:
    return _DEPTHS.get(colour_system or "", 16)


@functools.lru_cache(4096)
def style(*ink_and_paper: Colour) -> Style:
    return Style.from_color(
        *(Color.from_ansi(c) if isinstance(c, int) else Color.from_rgb(*c) for c in ink_and_paper)
    )
