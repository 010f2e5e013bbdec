"""All the panels together: what each is given to draw, and when."""

import math
from collections.abc import Callable, Sequence

from textual.geometry import Size

from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.runs.directory import is_remote
from dqn_tui.runs.messages import Notice, State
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

_PICTURE_SECONDS = 0.05  # at least, between pictures
_LIKELY_ACTIONS = ("NOOP", "FIRE", "RIGHT", "LEFT", "RIGHTFIRE", "LEFTFIRE")  # until the game says


class Board:
    def __init__(self, settings: Settings, feed: Feed) -> None:
        self._settings, self._feed = settings, feed
        self._header, self._notices, self._keys, self._dialog = Header(), NoticeBar(), KeyBar(), Dialog()
        self._game, self._q_values = GamePanel(), QValuesPanel()
        self._returns = ReturnsPanel(
            scores.reference(settings.game, Protocol.of(settings, settings.eval_max_frames))
        )
        self._loss = CurvePanel("Loss", look.ORANGE, from_zero=True)
        self._average_q = CurvePanel("Average Q", look.PURPLE, from_zero=False)
        self._epsilon, self._replay = EpsilonPanel(), ReplayPanel()
        self._urgent: list[Canvas] = [self._header, self._notices, self._keys, self._dialog]
        self._paced: list[Canvas] = [self._game, self._q_values, self._returns, self._loss, self._average_q]
        self._paced += [self._epsilon, self._replay]
        self.canvases = [*self._urgent, *self._paced]
        self._drawn_from: dict[object, tuple[object, ...]] = {}
        self._last_picture = -math.inf

    def _changed(self, key: object, *inputs: object) -> bool:
        """Whether `inputs` differ from last time. Large records are told apart by identity alone."""
        last, self._drawn_from[key] = self._drawn_from.get(key), inputs
        return last is None or any(
            a is not b and (hasattr(a, "_fields") or a != b) for a, b in zip(last, inputs, strict=True)
        )

    def draw(
        self,
        size: Size,
        mode: Mode,
        plain: bool,
        dialog: Kind | None,
        keys: Sequence[tuple[str, str]],
        own: Notice | None,
        now: float,
    ) -> None:
        """Paint whichever panels have something new."""
        feed, settings = self._feed, self._settings
        status, view, curves = feed.status, feed.view, feed.curves
        names = view.action_names if view else _LIKELY_ACTIONS
        if self._changed("arrangement", size, names, plain):
            self._drawn_from = {"arrangement": self._drawn_from["arrangement"]}
            self._last_picture = -math.inf
            areas = layout.arrange(
                max(size.width, layout.LEAST_WIDTH), max(size.height, layout.LEAST_HEIGHT), names
            )
            for name, area in areas._asdict().items():
                getattr(self, f"_{name}").place(area)
            for canvas in self.canvases:
                canvas.plain = plain

        def when(canvas: Canvas, inputs: tuple[object, ...], draw: Callable[[], None]) -> None:
            # A panel that is still being sent is left to finish, or a slow link would never show it whole.
            if (not canvas.behind or canvas not in self._drawn_from) and self._changed(canvas, *inputs):
                draw()

        small = size.width < layout.LEAST_WIDTH or size.height < layout.LEAST_HEIGHT
        overlay = "small" if small and dialog != "quit" else dialog
        if self._changed(self._dialog, overlay):
            self._dialog.display = bool(overlay)
            if overlay:
                self._dialog.draw(overlay, size)
        second = int(now)
        when(self._header, (status.state, second), lambda: self._header.draw(settings, status))
        when(
            self._notices,
            (status.notices, status.problem, own, second),
            lambda: self._notices.draw(status, own, now),
        )
        when(self._keys, (keys,), lambda: self._keys.draw(keys))

        alarming = status.state in (State.CRASHED, State.STALLED)
        if alarming or not view:
            text = status.problem if alarming else self._why_no_picture()
            when(self._game, (text, None, None), lambda: self._game.say(text, alarming))
            when(self._q_values, (view,), lambda: self._q_values.draw(view, feed.values))
        elif not 0 <= now - self._last_picture < _PICTURE_SECONDS and not self._q_values.behind:

            def picture() -> None:  # the Q-values always belong to the screen above them
                self._last_picture = now
                self._game.draw(view, mode, status.playback_speed)
                self._q_values.draw(view, feed.values)

            when(self._game, (view, mode, status.playback_speed), picture)

        evaluation, train = status.evaluation, curves.last_train
        if evaluation:
            when(self._returns, (evaluation, None), lambda: self._returns.draw_evaluation(evaluation))
        else:
            when(
                self._returns,
                (None, curves.games if not len(curves.evaluations.x) else curves),
                lambda: self._returns.draw(curves),
            )
        when(self._loss, (curves.loss,), lambda: self._loss.draw(curves.loss, train.loss if train else None))
        when(
            self._average_q,
            (curves.average_q,),
            lambda: self._average_q.draw(curves.average_q, train.average_q if train else None),
        )
        when(
            self._epsilon,
            (status.replay_size, int(status.seconds), bool(evaluation)),
            lambda: self._epsilon.draw(settings, status),
        )
        when(
            self._replay,
            (status.replay_size, status.replay_bytes, status.saved_step),
            lambda: self._replay.draw(settings, status),
        )

    def _why_no_picture(self) -> str:
        status = self._feed.status
        if status.state is State.FINISHED:
            return "This run has finished. dqn-tui resume --steps N extends it."
        if status.state is State.STOPPED:
            return "This run is stopped. dqn-tui resume continues it."
        if is_remote(status):
            return f"This run is on {status.host}, so it is read-only here."
        return (
            "Loading PyTorch and the emulator…" if status.state is State.STARTING else "Waiting for the game…"
        )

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
