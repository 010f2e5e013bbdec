"""All the panels together: what each is given to draw, and when."""

import math
from collections.abc import Callable
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

from textual.geometry import Size

from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.runs.directory import is_remote
from dqn_tui.runs.messages import Notice, State, Status
from dqn_tui.settings import Settings
from dqn_tui.ui import layout, look
from dqn_tui.ui.canvas import Canvas
from dqn_tui.ui.feed import Feed
from dqn_tui.ui.panels.bars import Header, KeyBar, NoticeBar
from dqn_tui.ui.panels.dialog import Dialog, Kind
from dqn_tui.ui.panels.game import GamePanel, Mode
from dqn_tui.ui.panels.progress import CurvePanel, EpsilonPanel, ReplayPanel
from dqn_tui.ui.panels.q_values import QValuesPanel
from dqn_tui.ui.panels.returns import ReturnsPanel

_P = ParamSpec("_P")
_C = TypeVar("_C", bound=Canvas)
_PICTURE_SECONDS = 0.05  # at least, between pictures
_LIKELY_ACTIONS = ("NOOP", "FIRE", "RIGHT", "LEFT", "RIGHTFIRE", "LEFTFIRE")  # until the game says


class Controls(NamedTuple):
    """What the viewer, and not the run, decides about the screen."""

    size: Size
    mode: Mode
    plain: bool  # seven-bit characters around the picture
    dialog: Kind | None
    keys: tuple[tuple[str, str], ...]
    notice: Notice | None


class Board:
    def __init__(self, settings: Settings, feed: Feed) -> None:
        self._settings, self._feed, self._status = settings, feed, feed.status
        self._header, self._notices, self._keys, self._dialog = Header(), NoticeBar(), KeyBar(), Dialog()
        self._game, self._q_values = GamePanel(), QValuesPanel()
        paper = scores.reference(settings.game, Protocol.of(settings, settings.eval_max_frames))
        self._returns = ReturnsPanel(paper)
        self._loss = CurvePanel("KL loss" if settings.categorical else "Loss", look.ORANGE, from_zero=True)
        self._average_q = CurvePanel("Average Q", look.PURPLE, from_zero=False)
        self._epsilon, self._replay = EpsilonPanel(), ReplayPanel()
        self._urgent: list[Canvas] = [self._header, self._notices, self._keys, self._dialog]
        self._paced: list[Canvas] = [self._game, self._q_values, self._returns, self._loss, self._average_q]
        self._paced += [self._epsilon, self._replay]
        self.canvases = [*self._urgent, *self._paced]
        self._arranged_for: object = None
        self._last_call: dict[Canvas, object] = {}
        self._last_picture = self._last_status = -math.inf

    def _update(
        self, canvas: _C, draw: Callable[Concatenate[_C, _P], None], *args: _P.args, **kwargs: _P.kwargs
    ) -> bool:
        """Draw, unless that would repeat the last call. Says whether it did."""
        # A panel that is still being sent is left to finish, or a slow link would never show it whole.
        if canvas in self._last_call and (canvas.behind or self._last_call[canvas] == (draw, args, kwargs)):
            return False
        self._last_call[canvas] = (draw, args, kwargs)
        draw(canvas, *args, **kwargs)
        return True

    def _arrange(self, size: Size, action_names: tuple[str, ...], plain: bool) -> None:
        self._last_call.clear()
        self._last_picture = -math.inf
        areas = layout.arrange(
            max(size.width, layout.LEAST_WIDTH), max(size.height, layout.LEAST_HEIGHT), action_names
        )
        for name, area in areas._asdict().items():
            getattr(self, f"_{name}").place(area)
        for canvas in self.canvases:
            canvas.plain = plain

    def draw(self, controls: Controls, now: float) -> None:
        """Paint whichever panels have something new."""
        feed, settings, size = self._feed, self._settings, controls.size
        arrangement = (size, feed.view.action_names if feed.view else _LIKELY_ACTIONS, controls.plain)
        if arrangement != self._arranged_for:
            self._arranged_for = arrangement
            self._arrange(*arrangement)
        status = feed.status
        if status.state is not self._status.state or not 0 <= now - self._last_status < 1:
            self._status, self._last_status = status, now  # figures are easier to read when they rest

        small = size.width < layout.LEAST_WIDTH or size.height < layout.LEAST_HEIGHT
        dialog = "small" if small and controls.dialog != "quit" else controls.dialog
        self._update(self._dialog, Dialog.draw, dialog, size)
        self._update(self._header, Header.draw, settings, self._status)
        self._update(self._notices, NoticeBar.draw, status, controls.notice, math.ceil(now))
        self._update(self._keys, KeyBar.draw, controls.keys)
        self._draw_game(status, controls.mode, now)

        curves, train = feed.curves, feed.curves.last_train
        if status.evaluation:
            self._update(self._returns, ReturnsPanel.draw_evaluation, status.evaluation)
        else:
            self._update(self._returns, ReturnsPanel.draw, curves)
        self._update(self._loss, CurvePanel.draw, curves.loss, train.loss if train else None)
        self._update(self._average_q, CurvePanel.draw, curves.average_q, train.average_q if train else None)
        self._update(self._epsilon, EpsilonPanel.draw, settings, self._status.step, bool(status.evaluation))
        self._update(self._replay, ReplayPanel.draw, settings, self._status)

    def _draw_game(self, status: Status, mode: Mode, now: float) -> None:
        view, alarming = self._feed.view, status.state in (State.CRASHED, State.STALLED)
        if alarming or not view:
            self._update(
                self._game, GamePanel.say, status.problem if alarming else _why_no_picture(status), alarming
            )
        elif 0 <= now - self._last_picture < _PICTURE_SECONDS or self._q_values.behind:
            return
        elif self._update(self._game, GamePanel.draw, view, mode, status.playback_speed):
            self._last_picture = now
        else:
            return  # the Q-values always belong to the screen above them
        self._update(self._q_values, QValuesPanel.draw, view, self._feed.values)

    def flush(self, allowance: float) -> int:
        """Send the bars and dialogs at once, and of the rest what `allowance` bytes permit, in turn."""
        spent = sum(canvas.flush(math.inf) for canvas in self._urgent)
        for canvas in list(self._paced):
            if spent >= allowance:
                break
            spent += canvas.flush(allowance - spent)
            if not canvas.behind:
                self._paced.remove(canvas)
                self._paced.append(canvas)
        return spent


def _why_no_picture(status: Status) -> str:
    if status.state is State.FINISHED:
        return "This run has finished. dqn-tui resume --steps N extends it."
    if status.state is State.STOPPED:
        return "This run is stopped. dqn-tui resume continues it."
    if is_remote(status):
        return f"This run is on {status.host}, so it is read-only here."
    return "Loading PyTorch and the emulator…" if status.state is State.STARTING else "Waiting for the game…"
