"""A stored agent at play."""

import contextlib
import threading
from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

from textual.binding import BindingType

from dqn_tui.atari import scores
from dqn_tui.atari.clock import Clock, next_speed
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import Notice, View
from dqn_tui.runs.timeline import Moment
from dqn_tui.runs.weights import Header
from dqn_tui.text import units
from dqn_tui.text.errors import UserError
from dqn_tui.ui import look
from dqn_tui.ui.pages.page import Hints
from dqn_tui.ui.pages.timeline import TimelinePage
from dqn_tui.ui.pages.value import ValuePage
from dqn_tui.ui.panels.bars import Heading, News
from dqn_tui.ui.panels.dialog import Table
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.recording import Recorder
from dqn_tui.ui.viewer import PAUSE_HELP, PLAYBACK_BINDINGS, Viewer

_NOTICES_KEPT = 10
_CATCH_UP_SECONDS = 2


class Timeline(NamedTuple):
    """The run that the weights are of."""

    run: Run
    switch: Callable[[Moment], tuple[Header, View]]  # plays on with those of another moment
    note: str = ""  # on the first weights


class Watch(Viewer):
    BINDINGS: ClassVar[list[BindingType]] = [*PLAYBACK_BINDINGS]

    def __init__(
        self,
        agent: Header,
        source: str,
        first: View,
        step: Callable[[], View],
        mode: Mode,
        timeline: Timeline | None = None,
    ) -> None:
        self._agent, self._source, self._step = agent, source, step
        self._recorder = Recorder(agent.protocol.steps_per_second)
        self._recorder.add(first)
        self.playback = Clock(self._take_step, agent.protocol.steps_per_second)
        self._value = ValuePage(self._recorder, lambda: self.playback.speed, str)
        self._timeline, self._playing = timeline, threading.Lock()
        self._timeline_page = (
            TimelinePage(self._value, timeline.run, lambda: self._agent.step, self._move)
            if timeline
            else None
        )
        super().__init__((self._timeline_page or self._value,), mode)
        self._closing_down = threading.Event()
        self._mixed = False  # whether other weights have played a part of this game
        self._paper = scores.reference(agent.game, agent.protocol)
        self._scores: list[float] = []
        self._notices: tuple[Notice, ...] = ()
        if timeline and timeline.note:
            self._announce(timeline.note)

    def on_mount(self) -> None:
        self.playback.start()
        if self._timeline_page:
            self.run_worker(partial(self._follow_run, self._timeline_page), thread=True)

    def on_unmount(self) -> None:
        self._closing_down.set()
        self.playback.close()

    def _follow_run(self, page: TimelinePage) -> None:
        while not self._closing_down.is_set():
            with contextlib.suppress(OSError, UserError):  # the game goes on if the run is deleted
                page.catch_up()
            self._closing_down.wait(_CATCH_UP_SECONDS)

    def _announce(self, text: str) -> None:
        self._notices = (*self._notices, Notice(self.clock(), text))[-_NOTICES_KEPT:]

    def _take_step(self) -> None:
        with self._playing:
            self._recorder.add(view := self._step())
            if view.ended and self._mixed:
                self._mixed = False
                self._announce(f"A game with more than one step's weights scored {units.score(view.score)}.")
            elif view.ended:
                self._scores.append(view.score)
                self._announce(f"Game {len(self._scores)} scored {units.score(view.score)}.")

    def _move(self, moment: Moment) -> None:
        """The mean starts again, since it is of one step's weights."""
        assert self._timeline
        try:
            with self._playing:
                self._agent, view = self._timeline.switch(moment)
                self._recorder.add(view)
                self._scores, self._mixed = [], bool(view.length) and not view.ended
        except UserError as error:
            self.say(str(error))
            return
        self._value.to_present()
        self.say(
            f"Playing on with the {'best ' if moment == 'best' else ''}weights of step {self._agent.step:,}."
        )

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
