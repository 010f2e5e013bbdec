"""The dashboard's main page."""

import math
from collections.abc import Callable

from textual.geometry import Region

from dqn_tui.atari import published, scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.settings import Settings
from dqn_tui.render.chart import MARK
from dqn_tui.runs.directory import is_remote
from dqn_tui.runs.messages import State, Status, Verdict
from dqn_tui.ui import layout, look
from dqn_tui.ui.feed import Feed
from dqn_tui.ui.pages.page import Page
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.game_and_q_values import LIKELY_ACTIONS, GameAndQValues
from dqn_tui.ui.panels.progress import CurvePanel, EpsilonPanel, ReplayPanel, loss_heading
from dqn_tui.ui.panels.returns import ReturnsPanel
from dqn_tui.ui.panels.verdict import VerdictBar


class TrainingPage(Page):
    terms = (
        ("Game", "a game of its own, with recent weights and the current epsilon"),
        ("Q-values", "expected future reward, from the worst to the best, which is V"),
        ("Return", f"whole games' scores, their recent mean, {MARK} evaluations"),
        ("Loss", "how far predictions are from their targets; it need not fall"),
        ("Average Q", "the best Q-value, averaged over a fixed set of states"),
        ("Epsilon", f"the chance of a random action; {MARK} is now"),
        ("Replay", "transitions stored to learn from"),
    )

    def __init__(self, settings: Settings, feed: Feed, verdict: Callable[[], Verdict | None]) -> None:
        self._verdict, self._bar = verdict, VerdictBar()
        self._settings, self._feed, self._status, self._last_status = settings, feed, feed.status, -math.inf
        self._screen = GameAndQValues()
        paper = scores.reference(settings.game, Protocol.of(settings, settings.eval_max_frames))
        self._returns = ReturnsPanel(paper, published.for_run(settings))
        self._loss = CurvePanel(look.ORANGE, from_zero=True)
        self._average_q = CurvePanel(look.PURPLE)
        self._epsilon, self._replay = EpsilonPanel(), ReplayPanel()
        charts = (self._returns, self._loss, self._average_q)
        self.panels = (
            self._bar,
            self._screen.game,
            *charts,
            self._screen.q_values,
            self._epsilon,
            self._replay,
        )

    def arrange(self, body: Region) -> list[Region]:
        """The verdict's row is kept while the trainer starts, so that nothing moves when it comes."""
        view, starting = self._feed.recorder.recording.view, self._feed.status.state is State.STARTING
        bar, body = body.split_horizontal(1 if self._verdict() or starting else 0)
        return [bar, *layout.training(body, view.action_names if view else LIKELY_ACTIONS)]

    def resting_status(self, now: float) -> Status:
        """Figures are easier to read when they change once a second."""
        status = self._feed.status
        if status.state is not self._status.state or not 0 <= now - self._last_status < 1:
            self._status, self._last_status = status, now
        return self._status

    def draw(self, mode: Mode, now: float) -> None:
        status = self._feed.status
        resting = self.resting_status(now)
        self._bar.draw(self._verdict(), key="i")
        recording = self._feed.recorder.recording
        if status.state in (State.CRASHED, State.STALLED):
            self._screen.say(status.problem, alarming=True)
        elif recording.view:
            self._screen.draw(
                recording.view,
                recording.recent_values(),
                mode,
                now,
                status.playback_speed,
                bonuses=recording.recent_bonuses(),
            )
        else:
            self._screen.say(why_no_picture(status))
        curves, train = self._feed.curves, self._feed.curves.last_train
        if status.evaluation:
            self._returns.draw_evaluation(status.evaluation)
        else:
            self._returns.draw(curves)
        self._loss.draw(
            loss_heading(self._settings), curves.loss, train.loss if train else None, curves.origin
        )
        self._average_q.draw("Average Q", curves.average_q, train.average_q if train else None, curves.origin)
        self._epsilon.draw(self._settings, resting.step, bool(status.evaluation), curves.epsilon)
        self._replay.draw(self._settings, resting)


def why_no_picture(status: Status) -> str:
    if status.state is State.FINISHED:
        return "This run has finished. dqn-tui resume --steps N extends it, and dqn-tui watch RUN plays it."
    if status.state is State.STOPPED:
        return "This run is stopped. dqn-tui resume continues it, and dqn-tui watch RUN plays it."
    if is_remote(status):
        return f"This run is on {status.host}, so it is read-only here."
    return "Loading PyTorch and the emulator…" if status.state is State.STARTING else "Waiting for the game…"
