"""The dashboard of a run: its pages, and the keys that command its trainer."""

import time
from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.worker import get_current_worker

from dqn_tui.atari.clock import next_speed
from dqn_tui.config.settings import Settings
from dqn_tui.health import verdict
from dqn_tui.runs import progress
from dqn_tui.runs.directory import is_remote
from dqn_tui.runs.mapping import Map, Mapper, Progress, Request
from dqn_tui.runs.messages import Command, Notice, State, Verdict
from dqn_tui.runs.scalars import is_measurement
from dqn_tui.ui import look
from dqn_tui.ui.commands import CommandQueue
from dqn_tui.ui.feed import Feed
from dqn_tui.ui.pages.charts import ChartsPage
from dqn_tui.ui.pages.diagnostics import DiagnosticsPage
from dqn_tui.ui.pages.large_chart import LargeChartPage
from dqn_tui.ui.pages.map import MapPage
from dqn_tui.ui.pages.page import Hints, Page
from dqn_tui.ui.pages.training import TrainingPage, why_no_picture
from dqn_tui.ui.pages.value import ValuePage
from dqn_tui.ui.panels.bars import Heading, News
from dqn_tui.ui.panels.dialog import QUIT, DialogText, Table
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.viewer import PAUSE_HELP, PLAYBACK_BINDINGS, RENDER_HELP, Viewer

_COMPILING = "Learning waits for torch.compile; --no-compile goes without it."
_KEYS = (
    PAUSE_HELP,
    (".", "while paused, move the game one step"),
    ("i", "diagnostics: the measurements behind the verdict; the machine"),
    ("s", "save a checkpoint, and keep its weights for good"),
    ("e", "show an evaluation by the paper's rules, or go back"),
    ("v", "the value along the game, which can be wound back, and saliency"),
    ("m", "a map of the states, as the last hidden layer sees them"),
    ("c f", "more charts; one chart on the whole screen, to be read"),
    RENDER_HELP,
    ("+ -", "play the game faster or slower; training is not affected"),
    ("d", "detach: close the dashboard and leave the trainer running"),
)


class Dashboard(Viewer):
    """`refused` says whether the trainer turned the run down, which closes the dashboard."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *PLAYBACK_BINDINGS,
        Binding("i", "diagnostics"),
        Binding("s", "save"),
        Binding("e", "evaluate"),
        Binding("v", "value"),
        Binding("c", "charts"),
        Binding("f", "full_screen"),
        Binding("m", "map"),
        Binding("n", "new_map"),
        Binding("d", "leave"),
        Binding("enter", "confirm"),
    ]
    footnote = "A step is one decision of the agent, which lasts 4 frames by default."

    def __init__(
        self,
        settings: Settings,
        feed: Feed,
        mode: Mode = "blocks",
        note: str = "",
        refused: Callable[[], bool] = lambda: False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._training, self._map = TrainingPage(settings, feed, self._verdict), MapPage()
        self._diagnostics = DiagnosticsPage(settings, feed, self._verdict)
        self._value = ValuePage(
            feed.recorder, lambda: feed.status.playback_speed, lambda: why_no_picture(feed.status)
        )
        self._charts = ChartsPage(settings, feed)
        self._large = LargeChartPage(settings, feed, self._training)
        pages = (self._training, self._value, self._map, self._charts, self._diagnostics, self._large)
        super().__init__(pages, mode, clock)
        self._settings, self._feed, self._refused = settings, feed, refused
        self.own_notice = Notice(clock(), note) if note else None
        self.commands, self._leave_when_stopped = CommandQueue(feed), False
        self._own_verdict: Verdict | None = None

    def on_mount(self) -> None:
        for follow in (self._feed.follow_trainer, self._feed.follow_history):
            self.run_worker(
                lambda follow=follow: follow(lambda: get_current_worker().is_cancelled), thread=True
            )
        self.run_worker(self._judge_earlier_run, thread=True, exit_on_error=False)

    def _judge_earlier_run(self) -> None:
        """One that an earlier release trained has no verdict in its status."""
        if not (status := self._feed.status).verdict and not status.state.alive:
            self._own_verdict = verdict.of_run(self._feed.run, self._settings, status).verdict

    def _verdict(self) -> Verdict | None:
        return self._feed.status.verdict or self._own_verdict

    def tick(self) -> None:
        state = self._feed.status.state
        if self._refused() or (self._leave_when_stopped and state in (State.STOPPED, State.FINISHED)):
            self.action_leave()
        super().tick()

    def heading(self) -> Heading:
        settings, status = self._settings, self._training.resting_status(self.clock())
        details = (settings.preset, *([status.device] if status.device else []))
        facts = " · ".join(progress.summary(status, settings))
        return Heading(settings.game, details, status.state, look.STATES[status.state], facts)

    def news(self) -> News:
        status = self._feed.status
        caveat = f"On the CPU: {status.device_note}." if status.device_note else ""
        return News(status.notices, status.problem, _COMPILING if status.state is State.COMPILING else caveat)

    def hints(self) -> Hints:
        pause = (("space", "Go on"), (".", "Step")) if self.commands.paused else (("space", "Pause"),)
        if self.page is self._diagnostics:
            return (*self.page.hints, ("i", "Back"))
        if self.page is self._map:
            return (*self.page.hints, ("n", "New map"), ("m", "Back"), ("r", "Render"))
        if self.page is self._value:
            return (
                *(pause[:1] if self._in_control() else ()),
                *self.page.hints,
                ("v", "Back"),
                ("r", "Render"),
            )
        if self.page is self._large:
            return (("f", "Back"), *self.page.hints)
        if self.page is self._charts:
            return (*self.page.hints, ("c", "Back"))
        parts_report = not all(map(is_measurement, self._feed.curves.scalars))
        charts = (("c", "Charts"),) if parts_report else ()
        rest = (("f", "Zoom"), ("r", "Render"))
        if not self._in_control():
            return (*charts, ("m", "Map"), *rest)
        status = self._feed.status
        evaluate = () if self._awaits_evaluation() else (("e", "Back" if status.evaluation else "Evaluate"),)
        pages = (*charts, ("v", "Value"), ("m", "Map"))
        return (*pause, ("s", "Save"), *evaluate, *pages, ("d", "Detach"), *rest, ("+ -", "Speed"))

    def help_keys(self) -> Table:
        if self.page is self._training:
            return _KEYS
        own = ("n", "make a new map, from the newest weights") if self.page is self._map else PAUSE_HELP
        return (own, *super().help_keys(), ("escape", "back to the training page, whose keys work here too"))

    def quit_question(self) -> DialogText | None:
        return QUIT if self._in_control() else None

    def _in_control(self) -> bool:
        return self._feed.status.state.alive and not is_remote(self._feed.status)

    def _awaits_evaluation(self) -> bool:
        return self._feed.status.state is State.EVALUATING

    def _send(self, command: Command, words: str, then: Callable[[], None] = lambda: None) -> None:
        """Answer on screen now, and again when the trainer has."""

        def answered(text: str) -> None:
            self.own_notice = Notice(self.clock(), text)
            then()

        self.own_notice = Notice(self.clock(), words)
        self.commands.send(command, answered)
        self.tick()

    def press(self, key: str) -> bool:
        if super().press(key):
            self.tick()
            return True
        if key == "right" and self.page is self._value and self.commands.paused:
            self.action_advance()
        return False

    def action_pause(self) -> None:
        wound_back = self._value.wound_back
        self._value.to_present()
        if self.commands.paused:
            self._send(Command("unpause"), "Going on…")
        elif not wound_back:
            self._send(Command("pause"), "Pausing…")

    def action_advance(self) -> None:
        self._value.to_present()
        self._send(Command("advance"), "Stepping…")

    def action_save(self) -> None:
        self._send(Command("save"), "Saving…")

    def action_evaluate(self) -> None:
        if self._awaits_evaluation():
            self.say("Training is waiting for this evaluation, which stays on show until it is over.")
        elif self.commands.evaluating:
            self._send(Command("train"), "Going back to training…")
        else:
            self._send(Command("evaluate"), "Starting an evaluation…")

    def action_speed(self, change: int) -> None:
        speed = next_speed(self.commands.speed, change)
        self._send(Command("speed", speed), f"Speed {speed:g}×…")

    def _turn_to(self, page: Page) -> None:
        self._value.to_present()
        self.page = self._training if self.page is page else page
        self.show_dialog(None)

    def action_diagnostics(self) -> None:
        self._turn_to(self._diagnostics)

    def action_value(self) -> None:
        self._turn_to(self._value)

    def action_charts(self) -> None:
        self._turn_to(self._charts)

    def action_full_screen(self) -> None:
        self._turn_to(self._large.back if self.page is self._large else self._large.opened_from(self.page))

    def action_map(self) -> None:
        self._turn_to(self._map)
        if not isinstance(self._map.news, Map):
            self.action_new_map()

    def action_new_map(self) -> None:
        if self.page is not self._map or isinstance(self._map.news, Progress):
            return
        run, mapper = self._feed.run, Mapper()
        request = Request(
            str(run.latest_weights), self._settings.eval_epsilon, plugin_folder=str(run.plugins)
        )
        self._map.follow(mapper)
        if self._in_control():
            self._send(Command("checkpoint"), "Saving the newest weights…", lambda: mapper.start(request))
        else:
            mapper.start(request)

    def action_escape(self) -> None:
        if self.dialog:
            self.show_dialog(None)
        else:
            self._turn_to(self._training)

    def action_confirm(self) -> None:
        quitting, self.dialog = self.dialog is QUIT, None
        if quitting:
            self._leave_when_stopped = True
            self._send(Command("stop"), "Saving and stopping…")
