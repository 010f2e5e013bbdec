"""The dashboard's keys, and its beat."""

import asyncio
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import ClassVar, Literal

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.worker import get_current_worker

from dqn_tui.errors import UserError
from dqn_tui.runs.directory import is_remote
from dqn_tui.runs.messages import PLAYBACK_SPEEDS, Command, Notice, State
from dqn_tui.settings import Settings
from dqn_tui.ui import pacer
from dqn_tui.ui.board import Board, Controls
from dqn_tui.ui.feed import Feed
from dqn_tui.ui.panels.dialog import Kind
from dqn_tui.ui.panels.game import MODES, Mode

_BEATS_PER_SECOND = 30
_PARTING_SECONDS = 1


class Dashboard(App[None]):
    """`refused` says whether the trainer turned the run down, which closes the dashboard."""

    CSS_PATH = "dashboard.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space,p", "pause"),
        Binding("full_stop", "advance"),
        Binding("s", "save"),
        Binding("e", "evaluate"),
        Binding("r", "render"),
        Binding("plus,equals_sign", "speed(1)"),
        Binding("minus,underscore", "speed(-1)"),
        Binding("d", "detach"),
        Binding("question_mark", "help"),
        Binding("q,ctrl+c,ctrl+q", "ask_to_quit", priority=True),
        Binding("enter", "confirm"),
        Binding("escape", "close_dialog"),
    ]

    def __init__(
        self,
        settings: Settings,
        feed: Feed,
        mode: Mode = "blocks",
        note: str = "",
        refused: Callable[[], bool] = lambda: False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(ansi_color=True)
        self._feed, self._mode, self._refused, self._clock = feed, mode, refused, clock
        self._board, self._pacer = Board(settings, feed), pacer.Pacer()
        self._dialog: Kind | None = None
        self._own_notice = Notice(clock(), note) if note else None
        self._leave_when_stopped = self._leaving = False
        # Commands on their way, so that a second press acts on what the first will have done.
        self._pending: list[Command] = []
        self._last_sent: Future[None] | None = None

    def compose(self) -> ComposeResult:
        yield from self._board.canvases

    def on_mount(self) -> None:
        for follow in (self._feed.follow_trainer, self._feed.follow_history):
            self.run_worker(
                lambda follow=follow: follow(lambda: get_current_worker().is_cancelled), thread=True
            )
        self._beat()
        self.set_interval(1 / _BEATS_PER_SECOND, self._beat)

    def _beat(self) -> None:
        if self._leaving:
            return
        state = self._feed.status.state
        if self._refused() or (self._leave_when_stopped and state in (State.STOPPED, State.FINISHED)):
            self.action_detach()
        plain = self._mode == "ascii" or os.environ.get("TERM") == "linux"  # whose font has no braille
        controls = Controls(
            self.size, self._mode, plain, self._dialog, tuple(self._key_hints()), self._own_notice
        )
        self._board.draw(controls, self._clock())
        self._pacer.spend(self._board.flush(self._pacer.allowance(time.monotonic())))

    def post_display_hook(self) -> None:
        if self._driver and not self.is_headless and not self._leaving:
            self._driver.write(pacer.REQUEST)
            self._pacer.requested(time.monotonic())

    def on_cursor_position(self, _: events.CursorPosition) -> None:
        self._pacer.replied(time.monotonic())

    def _key_hints(self) -> list[tuple[str, str]]:
        status, always = self._feed.status, [("r", "Render"), ("?", "Help"), ("q", "Quit")]
        if not self._in_control():
            return always
        pause = [("space", "Go on"), (".", "Step")] if self._paused() else [("space", "Pause")]
        speed = [("+ -", "Speed")] if self.size.width >= 90 else []
        evaluate = ("e", "Train" if status.evaluation else "Evaluate")
        return [*pause, ("s", "Save"), evaluate, always[0], *speed, ("d", "Detach"), *always[1:]]

    def _in_control(self) -> bool:
        return self._feed.status.state.alive and not is_remote(self._feed.status)

    def _soon(self, on: str, off: tuple[str, ...], now: bool) -> bool:
        """What a switch will be once the commands on their way have arrived."""
        verbs = [command.verb for command in self._pending if command.verb in (on, *off)]
        return verbs[-1] == on if verbs else now

    def _paused(self) -> bool:
        return self._soon("pause", ("unpause", "evaluate", "train"), self._feed.status.state is State.PAUSED)

    def _say(self, text: str) -> None:
        self._own_notice = Notice(self._clock(), text)
        self._beat()

    def _send(self, command: Command, words: str) -> None:
        """Answer on screen now, and again when the trainer has."""
        before, sent = self._last_sent, Future[None]()
        if command.verb not in ("save", "stop"):  # these wait for the disk, and nothing waits for them
            self._last_sent = sent

        def deliver() -> None:
            if before:
                before.result()
            try:
                text = self._feed.send(command)
            except UserError as error:
                text = str(error)
            sent.set_result(None)
            self._own_notice = Notice(self._clock(), text)
            time.sleep(0.1)  # for the snapshot that shows the change
            self._pending.remove(command)

        self._pending.append(command)
        self._say(words)
        threading.Thread(target=deliver, daemon=True).start()

    def action_pause(self) -> None:
        if self._paused():
            self._send(Command("unpause"), "Going on…")
        else:
            self._send(Command("pause"), "Pausing…")

    def action_advance(self) -> None:
        self._send(Command("advance"), "Stepping…")

    def action_save(self) -> None:
        self._send(Command("save"), "Saving…")

    def action_evaluate(self) -> None:
        if self._soon("evaluate", ("train",), bool(self._feed.status.evaluation)):
            self._send(Command("train"), "Going back to training…")
        else:
            self._send(Command("evaluate"), "Starting an evaluation…")

    def action_render(self) -> None:
        modes = list(MODES)
        self._mode = modes[(modes.index(self._mode) + 1) % len(modes)]
        self._say(f"Picture: {MODES[self._mode]}.")

    def action_speed(self, change: Literal[-1, 1]) -> None:
        speeds = [self._feed.status.playback_speed, *(c.value for c in self._pending if c.verb == "speed")]
        index = max(0, min(len(PLAYBACK_SPEEDS) - 1, PLAYBACK_SPEEDS.index(speeds[-1]) + change))
        self._send(Command("speed", PLAYBACK_SPEEDS[index]), f"Speed {PLAYBACK_SPEEDS[index]:g}×…")

    def _show_dialog(self, dialog: Kind | None) -> None:
        self._dialog = dialog
        self._beat()

    def action_help(self) -> None:
        self._show_dialog(None if self._dialog == "help" else "help")

    def action_close_dialog(self) -> None:
        self._show_dialog(None)

    def action_ask_to_quit(self) -> None:
        if self._dialog == "help":
            self._show_dialog(None)
        elif self._in_control():
            self._show_dialog("quit")
        else:
            self.action_detach()

    def action_confirm(self) -> None:
        quitting, self._dialog = self._dialog == "quit", None
        if quitting:
            self._leave_when_stopped = True
            self._send(Command("stop"), "Saving and stopping…")

    def action_detach(self) -> None:
        self._leaving = True
        self.run_worker(self._leave())

    async def _leave(self) -> None:
        # A reply that came after the terminal was given back would be typed at the shell's prompt.
        deadline = time.monotonic() + _PARTING_SECONDS
        while self._pacer.waiting and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        self.exit()
