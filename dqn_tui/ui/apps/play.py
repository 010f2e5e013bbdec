"""A person at the joystick."""

import time
from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType

from dqn_tui.atari import scores
from dqn_tui.atari.clock import Clock
from dqn_tui.atari.protocol import FRAMES_PER_SECOND, Protocol
from dqn_tui.runs.messages import View
from dqn_tui.text import units
from dqn_tui.ui import layout, look
from dqn_tui.ui.joystick import Joystick
from dqn_tui.ui.pages.play import PlayPage
from dqn_tui.ui.panels.bars import Heading, News
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.viewer import Viewer


class Play(Viewer):
    """Waits for a key at the start, after each game, and behind the help."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("p", "pause"), Binding("enter", "again")]

    def __init__(
        self, game: str, protocol: Protocol, first: View, step: Callable[[int], View], mode: Mode
    ) -> None:
        self.play_page = PlayPage(scores.reference(game, protocol), first)
        super().__init__((self.play_page,), mode)
        self._game, self._protocol, self._step = game, protocol, step
        self._joystick = Joystick(game, first.action_names)
        self.playback = Clock(self._take_step, protocol.steps_per_second, self._can_go_on)
        self.playback.paused = True

    def on_mount(self) -> None:
        self.playback.start()

    def on_unmount(self) -> None:
        self.playback.close()

    def _can_go_on(self) -> bool:
        return not (self.dialog or self.play_page.view.ended or layout.too_small(*self.size))

    def _take_step(self) -> None:
        page, action = self.play_page, self._joystick.take(time.monotonic())
        view = self._step(action)
        page.finished += (view.score,) if view.ended else ()
        page.view, page.stick = view, view.action_names[action]

    def heading(self) -> Heading:
        view = self.play_page.view
        if view.ended:
            state = ("GAME OVER", look.PURPLE)
        elif self.playback.paused:
            state = ("PAUSED" if view.length else "READY", look.AMBER)
        else:
            state = ("PLAYING", look.GREEN)
        left = (
            max(0, self._protocol.max_frames - view.length * self._protocol.frame_skip) // FRAMES_PER_SECOND
        )
        facts = f"game {len(self.play_page.finished) + (not view.ended)} · {left // 60}:{left % 60:02} left"
        return Heading(self._game, ("you play",), *state, facts)

    def news(self) -> News:
        view, paper = self.play_page.view, self.play_page.paper
        if view.ended:
            place = f", {paper.place(view.score)}" if paper else ""
            return News(caveat=f"{units.score(view.score)}{place}. Enter plays again.")
        if self.playback.paused:
            return News(caveat="Move or fire to play.")
        return News(aside=("The button is kept down; f lets it go." if self._joystick.auto_fire else ""))

    def press(self, key: str) -> bool:
        taken = self._joystick.press(key, time.monotonic())
        self.playback.paused &= not taken
        return taken

    def action_pause(self) -> None:
        self.playback.paused = not self.playback.paused

    def action_again(self) -> None:
        if self.play_page.view.ended:
            self.playback.paused = True
            self.playback.advance()
