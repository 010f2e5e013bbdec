"""A stored agent at play."""

from collections.abc import Callable
from typing import ClassVar

from textual.binding import BindingType

from dqn_tui.atari import scores
from dqn_tui.atari.clock import Clock, next_speed
from dqn_tui.runs.messages import Notice, View
from dqn_tui.runs.weights import Header
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.pages.page import Hints
from dqn_tui.ui.pages.value import ValuePage
from dqn_tui.ui.panels.bars import Heading, News
from dqn_tui.ui.panels.dialog import Table
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.recording import Recorder
from dqn_tui.ui.viewer import PAUSE_HELP, PLAYBACK_BINDINGS, Viewer

_NOTICES_KEPT = 10


class Watch(Viewer):
    BINDINGS: ClassVar[list[BindingType]] = [*PLAYBACK_BINDINGS]

    def __init__(self, agent: Header, source: str, first: View, step: Callable[[], View], mode: Mode) -> None:
        self._agent, self._source, self._step = agent, source, step
        self._recorder = Recorder(agent.protocol.steps_per_second)
        self._recorder.add(first)
        self.playback = Clock(self._take_step, agent.protocol.steps_per_second)
        self._value = ValuePage(self._recorder, lambda: self.playback.speed, str)
        super().__init__((self._value,), mode)
        self._paper = scores.reference(agent.game, agent.protocol)
        self._scores: list[float] = []
        self._notices: tuple[Notice, ...] = ()

    def on_mount(self) -> None:
        self.playback.start()

    def on_unmount(self) -> None:
        self.playback.close()

    def _take_step(self) -> None:
        self._recorder.add(view := self._step())
        if view.ended:
            self._scores.append(view.score)
            notice = Notice(self.clock(), f"Game {len(self._scores)} scored {units.score(view.score)}.")
            self._notices = (*self._notices, notice)[-_NOTICES_KEPT:]

    def heading(self) -> Heading:
        agent, done = self._agent, self._scores
        state = ("PAUSED", look.AMBER) if self.playback.paused else ("WATCHING", look.GREEN)
        facts = f"game {len(done) + 1}" + (f" · mean {units.score(sum(done) / len(done))}" if done else "")
        trained = [f"step {units.count(agent.step)}"] if agent.step else []
        return Heading(agent.game, (self._source, *trained), *state, facts)

    def news(self) -> News:
        return News(self._notices, aside=f"Published: {self._paper.describe()}." if self._paper else "")

    def hints(self) -> Hints:
        return (("space", "Go on" if self.playback.paused else "Pause"), *super().hints(), ("+ -", "Speed"))

    def help_keys(self) -> Table:
        return (PAUSE_HELP, *super().help_keys(), ("+ -", "play faster or slower"))

    def press(self, key: str) -> bool:
        taken = super().press(key)
        self.playback.paused |= self._value.wound_back
        if key == "right" and not taken:
            self.action_advance()
        return taken

    def action_pause(self) -> None:
        self._value.to_present()
        self.playback.paused = not self.playback.paused

    def action_advance(self) -> None:
        self._value.to_present()
        self.playback.paused = True
        self.playback.advance()

    def action_speed(self, change: int) -> None:
        self.playback.speed = next_speed(self.playback.speed, change)
        self.say(self.playback.describe())
