"""A Textual app that also writes codes of its own to the terminal: for the mouse, and to pace its output."""

import asyncio
import os
import time

from rich.color import ColorSystem
from rich.console import RenderableType
from textual import events
from textual.app import App
from textual.filter import NoColor

from dqn_tui.ui.terminal import colours, pacer
from dqn_tui.ui.terminal.driver import Driver

_PARTING_SECONDS = 1
_MOUSE = {True: "\x1b[?1000h\x1b[?1003h", False: "\x1b[?1003l\x1b[?1000l"}
_SYSTEMS = {0: ColorSystem.STANDARD, 16: ColorSystem.STANDARD, 256: ColorSystem.EIGHT_BIT}


class TerminalApp(App[None]):
    def __init__(self) -> None:
        super().__init__(Driver, ansi_color=True)
        self.pacer, self.leaving, self._mouse_on = pacer.Pacer(), False, True
        self.crashed = False

    @property
    def ready(self) -> bool:
        """Whether the terminal has had its time to say which characters it draws."""
        return not isinstance(self._driver, Driver) or self._driver.ready

    @property
    def unicode(self) -> bool:
        return not isinstance(self._driver, Driver) or self._driver.unicode

    def take_terminal(self) -> int:
        """Run on the real terminal, and give the exit status."""
        count = colours.count(os.environ, colours.listed())
        self.console._color_system = _SYSTEMS.get(count, ColorSystem.TRUECOLOR)
        self._filters = [each for each in self._filters if not isinstance(each, NoColor)]
        if not count or os.environ.get("NO_COLOR"):
            self._filters.append(NoColor())
        self.run()
        return int(self.crashed or self._exception is not None)

    def panic(self, *renderables: RenderableType) -> None:
        self.crashed = True
        super().panic(*renderables)

    def report_mouse(self, on: bool) -> None:
        """While the terminal reports the mouse, text cannot be selected with it."""
        if self._mouse_on != on:
            self._mouse_on = on
            self._write(_MOUSE[on])

    def _write(self, code: str) -> bool:
        if self._driver and not self.is_headless and not self.leaving:
            self._driver.write(code)
            return True
        return False

    def post_display_hook(self) -> None:
        if self._write(pacer.REQUEST):
            self.pacer.requested(time.monotonic())

    def on_cursor_position(self, _: events.CursorPosition) -> None:
        self.pacer.replied(time.monotonic())

    def action_leave(self) -> None:
        self.leaving = True
        self.run_worker(self._leave())

    async def _leave(self) -> None:
        # A reply that came after the terminal was given back would be typed at the shell's prompt.
        deadline = time.monotonic() + _PARTING_SECONDS
        while self.pacer.waiting and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        self.exit()
