"""What a terminal is asked about the pictures that it can draw, and what its answers mean."""

import contextlib
import fcntl
import re
import struct
import termios
from typing import Literal, NamedTuple

from textual.geometry import Size

from dqn_tui.render import kitty

CELL_QUESTION = "\x1b[16t"
_FEATURES_QUESTION = "\x1b[c"  # every terminal answers this one, so it marks the end of the others
QUESTIONS = f"\x1b[>q\x1b[>c{CELL_QUESTION}{_FEATURES_QUESTION}"  # the first two: its name, and its model
_COLOURS_QUESTION = "\x1b[?1;1;0S"

_ANSWER = re.compile(
    r"\x1b(?:P>\|(?P<name>[ -~]*)\x1b\\|\[>(?P<model>[\d;]*)c|\[\?(?P<features>[\d;]*)c"
    r"|\[6;(?P<height>\d{1,4});(?P<width>\d{1,4})t|\[\?1;(?:0;(?P<colours>\d{1,9})|[\d;]*)S"
    r"|_G(?P<kitty>[ -~]*)\x1b\\)"
)
_UNFINISHED = re.compile(r"\x1b(?:\[(?:[?>]|6;)[\d;]{0,200}|(?:P>|_G)[ -~]{0,200}\x1b?)\Z")
_BARELY_BEGUN = re.compile(r"\x1b(?:\[6?|[P_])?\Z")  # as a key could be

# These answer for themselves, whatever the terminal that they are shown in can do.
_MULTIPLEXERS = ("tmux", "zellij")
# These draw sextants themselves. Elsewhere it depends on the font, which a terminal cannot be asked about.
_WITH_SEXTANTS = ("kitty", "ghostty", "foot", "wezterm", "vte")
_VTE_WITH_SEXTANTS = re.compile(r"65;[67]\d\d\d;1")  # from 0.60, until it began to give its name
_SIXEL = "4"
_KONSOLE = "1;115;0"  # whose Sixel images stay under the text that is written over them
_CELL_PIXELS = range(2, 200)


class Graphics(NamedTuple):
    """How a terminal draws pixels."""

    protocol: Literal["kitty", "sixel"]
    cell: Size  # in pixels
    colours: int = 256  # in one image


def _cell_by_window_size() -> Size:
    """Most terminals tell the kernel their size in pixels too, and SSH passes that on."""
    with contextlib.suppress(OSError, ZeroDivisionError):
        rows, columns, width, height = struct.unpack("4H", fcntl.ioctl(1, termios.TIOCGWINSZ, bytes(8)))
        return Size(width // columns, height // rows)
    return Size()


class Answers:
    """Takes them out of the terminal's input, however late they come, and in however many pieces."""

    def __init__(self) -> None:
        self.awaited = True  # whether more may come
        self._said: dict[str, str] = {}
        self._held = ""

    def take(self, typed: str) -> str:
        """What is left of `typed`, for the keys. It is empty when the input has been quiet for a moment."""
        rest = _ANSWER.sub(self._note, self._held + typed)
        begun = _UNFINISHED.search(rest) or (_BARELY_BEGUN.search(rest) if typed and self.awaited else None)
        self._held = begun[0] if begun else ""
        return rest.removesuffix(self._held)

    def _note(self, answer: re.Match[str]) -> str:
        self._said |= {key: text for key, text in answer.groupdict().items() if text is not None}
        self.awaited &= answer["features"] is None
        return ""

    def follow_up(self) -> str:
        """Questions that would leave a mark on another kind of terminal: tmux takes kitty's for a title."""
        self.awaited = not self.multiplexer and bool(self._has_sixel or self._name)
        question = _COLOURS_QUESTION if self._has_sixel else kitty.QUERY
        return question + _FEATURES_QUESTION if self.awaited else ""

    @property
    def _name(self) -> str:
        return self._said.get("name", "").lower()

    @property
    def _has_sixel(self) -> bool:
        features = self._said.get("features", "").split(";")[1:]
        return _SIXEL in features and self._said.get("model") != _KONSOLE

    @property
    def multiplexer(self) -> bool:
        return self._name.startswith(_MULTIPLEXERS)

    @property
    def sextants(self) -> bool:
        model = self._said.get("model", "")
        return self._name.startswith(_WITH_SEXTANTS) or bool(_VTE_WITH_SEXTANTS.fullmatch(model))

    @property
    def graphics(self) -> Graphics | None:
        """Sixel comes first: terminals that have both tend to have only part of kitty's protocol."""
        if self.multiplexer or not (self._has_sixel or self._said.get("kitty") == "i=1;OK"):
            return None
        cell = (
            Size(int(self._said.get("width", 0)), int(self._said.get("height", 0))) or _cell_by_window_size()
        )
        if cell.width not in _CELL_PIXELS or cell.height not in _CELL_PIXELS:
            return None
        if self._has_sixel:
            return Graphics("sixel", cell, max(2, min(256, int(self._said.get("colours", 256)))))
        return Graphics("kitty", cell)
