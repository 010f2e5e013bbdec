"""A Textual app that also writes codes of its own to the terminal: for images, the mouse and pacing."""

import asyncio
import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from rich.color import ColorSystem
from rich.console import RenderableType
from textual import events
from textual._compositor import ChopsUpdate
from textual.app import App
from textual.filter import NoColor
from textual.geometry import Region
from textual.screen import Screen
from textual.widget import Widget

from dqn_tui.ui.terminal import colours, pacer
from dqn_tui.ui.terminal.answers import CELL_QUESTION, Answers, Graphics
from dqn_tui.ui.terminal.driver import Driver

if TYPE_CHECKING:
    from dqn_tui.ui.terminal.image import Image

_PARTING_SECONDS = 1
_MOUSE = {True: "\x1b[?1000h\x1b[?1003h", False: "\x1b[?1003l\x1b[?1000l"}
_SYSTEMS = {0: ColorSystem.STANDARD, 16: ColorSystem.STANDARD, 256: ColorSystem.EIGHT_BIT}


def _room(widget: Widget, screen: Screen[Any]) -> tuple[Region, list[Region]]:
    """Where a widget is on the screen, and where others lie over it."""
    covered: list[Region] = []
    for each, (region, clip) in screen._compositor.visible_widgets.items():  # from front to back
        if each is widget:
            # An image in the last row would scroll the screen.
            return region.intersection(clip).intersection(screen.region.shrink((0, 0, 1, 0))), covered
        covered.append(region.intersection(clip))
    return Region(), []


def _written(update: RenderableType | None, within: Region) -> Iterator[Region]:
    """The cells that an update writes. It begins each span at the edge of the widget that it starts in."""
    if not isinstance(update, ChopsUpdate):
        yield within
        return
    for y, start, end in update.spans:
        if within.y <= y < within.bottom:
            left = max(x for x in update.chops[y] if x <= start)
            yield Region(left, y, end - left, 1)


class TerminalApp(App[None]):
    def __init__(self) -> None:
        super().__init__(Driver, ansi_color=True)
        self.pacer, self.leaving, self._mouse_on = pacer.Pacer(), False, True
        self.crashed, self._colourless = False, False
        self.images: dict[Widget, Image] = {}
        self._update: RenderableType | None = None  # the one that Textual is writing
        self._removals = ""  # the codes that take images away, which go with the next update

    @property
    def ready(self) -> bool:
        """Whether the terminal has had its time to say which characters it draws."""
        return not isinstance(self._driver, Driver) or self._driver.ready

    @property
    def unicode(self) -> bool:
        return not isinstance(self._driver, Driver) or self._driver.unicode

    @property
    def answers(self) -> Answers:
        return self._driver.answers if isinstance(self._driver, Driver) else Answers()

    @property
    def graphics(self) -> Graphics | None:
        return None if self._colourless else self.answers.graphics

    @property
    def _answering(self) -> bool:
        return isinstance(self._driver, Driver) and self._driver.answering

    def take_terminal(self) -> int:
        """Run on the real terminal, and give the exit status."""
        count = colours.count(os.environ, colours.listed())
        self.console._color_system = _SYSTEMS.get(count, ColorSystem.TRUECOLOR)
        self._filters = [each for each in self._filters if not isinstance(each, NoColor)]
        self._colourless = not count or bool(os.environ.get("NO_COLOR"))
        if self._colourless:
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

    def remove_image(self, widget: Widget) -> None:
        """The widget must then send its cells again."""
        if image := self.images.pop(widget, None):
            self._removals += image.remove()

    def on_resize(self) -> None:
        """The font may have changed too, and the terminal may have moved its images or dropped them."""
        if self.graphics:
            self._write(CELL_QUESTION)
            self.start_images_again()

    def start_images_again(self) -> None:
        if self.images and isinstance(self._driver, Driver):
            self._driver.erase_images()
            for image in self.images.values():
                image.lose()
            self.screen.refresh()

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        self._update = renderable
        super()._display(screen, renderable)

    def _end_update(self) -> None:
        """Images go out after the text, and the terminal shows both at once."""
        codes, self._removals = self._removals, ""
        for widget, image in self.images.items():
            codes += image.follow_text(*_room(widget, self.screen), _written(self._update, image.region))
        if codes:
            self._write(codes)
        super()._end_update()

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
        while (self.pacer.waiting or self._answering) and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        self.exit()
