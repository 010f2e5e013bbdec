"""What every screen of dqn-tui shares: its tick, its dialogs, and the keys that all of them have."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from dqn_tui.runs.messages import Notice
from dqn_tui.ui.board import Board, Scene
from dqn_tui.ui.pages.page import Hints, Page
from dqn_tui.ui.panels.bars import Heading, News
from dqn_tui.ui.panels.dialog import DialogText, Table
from dqn_tui.ui.panels.game import MODES, Mode
from dqn_tui.ui.terminal.app import TerminalApp

# For the screens with a game that plays by itself.
PLAYBACK_BINDINGS = (
    Binding("space,p", "pause"),
    Binding("full_stop", "advance"),
    Binding("plus,equals_sign", "speed(1)"),
    Binding("minus,underscore", "speed(-1)"),
)
PAUSE_HELP = ("space or p", "pause, or go on")
RENDER_HELP = ("r", "another way to draw the game, or what the network sees")
_TICKS_PER_SECOND = 30


class Viewer(TerminalApp):
    CSS_PATH = Path(__file__).with_suffix(".tcss")
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "render"),
        Binding("question_mark", "help"),
        Binding("q,ctrl+c,ctrl+q", "ask_to_quit", priority=True),
        Binding("escape", "escape"),
    ]
    footnote = ""  # of the help

    def __init__(self, pages: Sequence[Page], mode: Mode, clock: Callable[[], float] = time.time) -> None:
        super().__init__()
        self.page, self.mode, self.clock = pages[0], mode, clock
        self._first_mode, self._opened = mode, 0.0
        self.dialog: DialogText | None = None
        self.own_notice: Notice | None = None
        self._board = Board(pages)

    def heading(self) -> Heading:
        raise NotImplementedError

    def news(self) -> News:
        return News()

    def hints(self) -> Hints:
        """For the key bar, the most needed first."""
        return (*self.page.hints, ("r", "Render"))

    def help_keys(self) -> Table:
        return (*self.page.keys, RENDER_HELP)

    def quit_question(self) -> DialogText | None:
        return None

    def compose(self) -> ComposeResult:
        yield from self._board.canvases

    def on_mount(self) -> None:
        self._opened = self.clock()
        self.tick()
        self.set_interval(1 / _TICKS_PER_SECOND, self.tick)

    def tick(self) -> None:
        if self.leaving or not self.ready:
            return
        self.report_mouse(self.page.uses_mouse)
        mode = self.mode_in_use()
        plain = mode == "ascii" or os.environ.get("TERM") == "linux"  # whose font has no braille
        keys, notice = (*self.hints(), ("?", "Help"), ("q", "Quit")), self._notice(mode)
        scene = Scene(
            self.size, mode, plain, self.heading(), self.news(), notice, keys, self.dialog, self.graphics
        )
        self._board.draw(self.page, scene, self.clock())
        self.pacer.spend(self._board.flush(self.pacer.allowance(time.monotonic())))

    def modes(self) -> list[Mode]:
        """Those that work in this terminal, the best first. Whoever asked for sextants knows their font."""
        if not self.unicode:
            return ["ascii"]
        works = {"pixels": self.graphics, "sextants": self.answers.sextants or self._first_mode == "sextants"}
        return [mode for mode in MODES if works.get(mode, True)]

    def mode_in_use(self) -> Mode:
        modes = self.modes()
        return self.mode if self.mode in modes else modes[0]

    def _notice(self, mode: Mode) -> Notice | None:
        """A refusal of `--render pixels` is not kept, since the terminal's answer may only be late."""
        if self.mode == "pixels" != mode and not (self.own_notice and self.own_notice.time > self._opened):
            return Notice(self._opened, f"This terminal offers no pixels, so the picture is {MODES[mode]}.")
        return self.own_notice

    def on_key(self, event: events.Key) -> None:
        if not self.dialog and self.press(event.key):
            event.prevent_default()

    def press(self, key: str) -> bool:
        """A key that is taken here does not reach the bindings."""
        return self.page.press(key)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        self.page.point(event.screen_offset)

    def on_mouse_down(self, event: events.MouseEvent) -> None:
        self.page.point(event.screen_offset)

    def say(self, text: str) -> None:
        self.own_notice = Notice(self.clock(), text)
        self.tick()

    def show_dialog(self, dialog: DialogText | None) -> None:
        self.dialog = dialog
        self.tick()

    def action_render(self) -> None:
        if not self.unicode:
            self.say("This terminal is not set to UTF-8, so the picture stays in plain ASCII.")
            return
        modes = self.modes()
        self.mode = modes[(modes.index(self.mode_in_use()) + 1) % len(modes)]
        self.say(f"Picture: {MODES[self.mode]}.")

    def action_help(self) -> None:
        keys = (*self.help_keys(), ("q or ctrl+c", "quit"))
        showing = self.dialog and not self.dialog.is_question
        self.show_dialog(None if showing else DialogText("Help", keys, self.page.terms, self.footnote))

    def action_escape(self) -> None:
        self.show_dialog(None)

    def action_ask_to_quit(self) -> None:
        if self.dialog and not self.dialog.is_question:
            self.show_dialog(None)
        elif question := self.quit_question():
            self.show_dialog(question)
        else:
            self.action_leave()
