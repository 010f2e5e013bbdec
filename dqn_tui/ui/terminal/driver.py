"""Textual's driver, going by the terminal itself and not by what this process has inherited."""

import locale
import os
import select
import sys
import time
from typing import Any

from textual import events
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from dqn_tui.text import streams
from dqn_tui.ui.terminal import pacer

# A letter of two bytes moves the cursor by one cell where UTF-8 is understood, and elsewhere by two.
_PROBE = f"\x1b[Hé{pacer.REQUEST}{streams.ERASE_LINE}"
_PROBE_SECONDS = 0.25  # that drawing waits for the answer


class Driver(LinuxDriver):
    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        # Textual draws on standard error, which may be a log.
        self._file = open(1, "w", encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
        self.unicode = sys.stdout.encoding == "utf-8" or locale.getencoding() == "UTF-8"  # until it answers
        self._asked = False
        self._probed: float | None = None  # when, until the answer comes

    @property
    def ready(self) -> bool:
        return self._probed is None or time.monotonic() - self._probed > _PROBE_SECONDS

    def start_application_mode(self) -> None:
        super().start_application_mode()  # type: ignore[no-untyped-call]
        if not self._asked:
            self._asked, self._probed = True, time.monotonic()
            super().write(_PROBE)

    def _get_terminal_size(self) -> tuple[int, int]:
        columns, lines = streams.terminal_size()
        return columns, lines

    def write(self, data: str) -> None:
        super().write(data if self.unicode else data.encode("ascii", "replace").decode())

    def process_message(self, message: Message) -> None:
        if isinstance(message, events.CursorPosition) and self._probed is not None:
            self.unicode, self._probed = {1: True, 2: False}.get(message.x, self.unicode), None
        else:
            super().process_message(message)

    def run_input_thread(self) -> None:
        """Every key that we use is ASCII, so input is read a byte at a time, and no byte is invalid."""
        parser = XTermParser()
        while not self.exit_event.is_set():
            waiting = select.select([self.fileno], [], [], 0.05)[0]
            typed = os.read(self.fileno, 4096).decode("latin-1") if waiting else ""
            messages: list[Message] = []
            for character in typed:
                try:
                    messages += parser.feed(character)
                except ValueError, ArithmeticError:  # a sequence with impossible numbers in it
                    parser = XTermParser()
            for message in (*messages, *parser.tick()):
                self.process_message(message)
