"""Textual's driver, going by the terminal itself and not by what this process has inherited."""

import codecs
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

from dqn_tui.render import kitty
from dqn_tui.text import streams
from dqn_tui.ui.terminal import answers, pacer

# A letter of two bytes moves the cursor by one cell where UTF-8 is understood, and elsewhere by two.
_PROBE = f"\x1b[H{answers.QUESTIONS}\ré{pacer.REQUEST}{streams.ERASE_LINE}"
_PROBE_SECONDS = 0.12  # that drawing waits for the answers. Later ones still count
_ERASE_SCREEN = "\x1b[2J"


class Driver(LinuxDriver):
    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        # Textual draws on standard error, which may be a log.
        self._file = open(1, "w", encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
        self.unicode = sys.stdout.encoding == "utf-8" or locale.getencoding() == "UTF-8"  # until it answers
        self.answers = answers.Answers()
        self._asked: float | None = None  # when
        self._probing = False  # until the cursor's position comes, which is the last answer

    @property
    def ready(self) -> bool:
        if self._asked is None or time.monotonic() - self._asked > _PROBE_SECONDS:
            return True
        return not (self._probing or self.answers.awaited)

    @property
    def answering(self) -> bool:
        """Whether more is on its way from a terminal that has begun to answer."""
        return self.answers.awaited and not self._probing

    def start_application_mode(self) -> None:
        super().start_application_mode()  # type: ignore[no-untyped-call]
        if self._asked is None:
            self._asked, self._probing = time.monotonic(), True
            super().write(_PROBE)

    def stop_application_mode(self) -> None:
        """Textual comes here after a crash too."""
        self.erase_images()
        super().stop_application_mode()

    def erase_images(self) -> None:
        """With Sixel, the text goes too."""
        if graphics := self.answers.graphics:
            self.write(kitty.DELETE_ALL if graphics.protocol == "kitty" else _ERASE_SCREEN)

    def _get_terminal_size(self) -> tuple[int, int]:
        columns, lines = streams.terminal_size()
        return columns, lines

    def write(self, data: str) -> None:
        super().write(data if self.unicode else data.encode("ascii", "replace").decode())

    def process_message(self, message: Message) -> None:
        if isinstance(message, events.CursorPosition) and self._probing:
            self.write(self.answers.follow_up())
            self.unicode, self._probing = {1: True, 2: False}.get(message.x, self.unicode), False
        else:
            super().process_message(message)

    def run_input_thread(self) -> None:
        """Input is parsed a character at a time, and no byte or sequence can end that."""
        parser, decode = XTermParser(), codecs.getincrementaldecoder("utf-8")("replace").decode
        while not self.exit_event.is_set():
            waiting = select.select([self.fileno], [], [], 0.05)[0]
            typed = decode(os.read(self.fileno, 4096)) if waiting else ""
            messages: list[Message] = []
            for character in self.answers.take(typed):
                try:
                    messages += parser.feed(character)
                except ValueError, ArithmeticError:  # a sequence with impossible numbers in it
                    parser = XTermParser()
            for message in (*messages, *parser.tick()):
                self.process_message(message)
