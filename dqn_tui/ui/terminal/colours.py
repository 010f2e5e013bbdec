"""How many colours the terminal shows."""

import contextlib
import curses
from collections.abc import Mapping

from dqn_tui.render.symbols import TRUE_COLOUR


def listed() -> int | None:
    """What terminfo says of `TERM`, if it knows the name."""
    with contextlib.suppress(curses.error):
        curses.setupterm(fd=1)
        return max(0, curses.tigetnum("colors"))
    return None


def count(environment: Mapping[str, str], in_terminfo: int | None) -> int:
    """0, 16, 256 or `TRUE_COLOUR`.

    Each terminal sets `TERM` anew, while `COLORTERM` lives on into whatever is started from there. So
    that is believed only of a kind of terminal that could have meant it.
    """
    term = environment.get("TERM", "")
    if in_terminfo is None:  # the names that it lacks are those of new terminals
        in_terminfo = 8 if term in ("", "linux", "screen", "xterm") else 256
    if in_terminfo < 8:
        return 0
    if "STY" in environment or term.startswith("screen"):  # GNU screen, unless tmux has taken its name
        could = "TMUX" in environment and "STY" not in environment
    else:
        could = term.startswith(("xterm", "tmux")) or (in_terminfo >= 256 and not term.startswith("linux"))
    if could and (in_terminfo >= TRUE_COLOUR or environment.get("COLORTERM") in ("truecolor", "24bit")):
        return TRUE_COLOUR
    return 256 if in_terminfo >= 256 else 16
