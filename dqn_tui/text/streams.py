"""The standard streams, made safe for text that came from a user or a file."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from typing import Any, TextIO

from dqn_tui.text import units
from dqn_tui.text.errors import UserError

ERASE_LINE = "\r\x1b[K"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def harmless(text: str) -> str:
    """Lines with nothing in them that a terminal would act on. Colours, as of a traceback, are dropped."""
    return re.sub(r"[^\n\t]+", lambda run: units.printable(run[0]), _COLOUR.sub("", text))


def takes_codes(stream: TextIO) -> bool:
    """Whether it is a terminal that can move its cursor."""
    return stream.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


def terminal_size(fallback: tuple[int, int] = (80, 24)) -> os.terminal_size:
    """The terminal's own word comes first: COLUMNS and LINES may be those of another, or of long ago."""
    with contextlib.suppress(OSError):
        if all(size := os.get_terminal_size(1)):
            return size
    return shutil.get_terminal_size(fallback)


class _Guard:
    """Stands in for a stream. If the stream is `needed`, a failure to write to it ends the command."""

    def __init__(self, stream: TextIO, needed: bool) -> None:
        self._stream, self._needed = stream, needed

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self.write_as_it_is(harmless(text))
        return len(text)

    def write_as_it_is(self, text: str) -> None:
        encoding = self._stream.encoding or "utf-8"
        with self._failing():
            self._stream.write(text.encode(encoding, "replace").decode(encoding))

    def flush(self) -> None:
        with self._failing():
            self._stream.flush()

    @contextlib.contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())  # or Python would try again as it exits
            if self._needed and isinstance(error, BrokenPipeError):
                raise
            if self._needed:
                raise UserError(f"Cannot write the output ({error.strerror}); send it elsewhere.") from None


def write_codes(stream: TextIO, text: str) -> None:
    """Write our own codes, past the guard. The caller has made any user's text in them printable."""
    getattr(stream, "write_as_it_is", stream.write)(text)
    stream.flush()


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    """Whatever is printed meanwhile stays text, in characters that its stream can carry."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed, so the next file that is opened would take its number
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    with (
        contextlib.redirect_stdout(_Guard(sys.stdout, needed=True)),
        contextlib.redirect_stderr(_Guard(sys.stderr, needed=False)),
    ):
        yield
