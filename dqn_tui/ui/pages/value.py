"""The game with its value over time, which can be wound back."""

from collections.abc import Callable

from textual.geometry import Region

from dqn_tui.runs import packing
from dqn_tui.ui import layout
from dqn_tui.ui.pages.page import Page
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.game_and_q_values import LIKELY_ACTIONS, GameAndQValues
from dqn_tui.ui.panels.value import STEPS_PER_CELL, ValuePanel
from dqn_tui.ui.recording import Recorder, Recording


class ValuePage(Page):
    """Winding back holds a copy of the recording, so it does not have to stop whatever is playing."""

    hints = (("← →", "Wind"), ("[ ]", "Event"), ("g", "Saliency"))
    keys = (
        ("← →", "one step back or on, through the last minute; with shift, 1 s"),
        ("[ ]", "to the reward or lost life before or after"),
        ("home end", "to the oldest moment, or back to the present"),
        ("g", "saliency: the pixels that the chosen action's value depends on"),
    )
    terms = (
        ("Value", "V, the best Q-value: the discounted reward that is expected"),
        ("", "+ and - are rewards, x a lost life, | a new game"),
        ("Q-values", "each action's; bars run from the worst to the best"),
    )

    def __init__(
        self, recorder: Recorder, speed: Callable[[], float], why_no_picture: Callable[[], str]
    ) -> None:
        self._recorder, self._speed, self._why_no_picture = recorder, speed, why_no_picture
        self._screen, self._chart = GameAndQValues(), ValuePanel()
        self.panels = (self._screen.game, self._chart, self._screen.q_values)
        self._held: Recording | None = None
        self._index, self._saliency = 0, False

    @property
    def wound_back(self) -> bool:
        return self._held is not None

    def to_present(self) -> None:
        self._held = None

    def arrange(self, body: Region) -> layout.LargeGame:
        view = self._recorder.recording.view
        return layout.large_game(body, view.action_names if view else LIKELY_ACTIONS)

    def press(self, key: str) -> bool:
        recording, second = self._held or self._recorder.recording, round(self._recorder.steps_per_second)
        last = len(recording.steps) - 1
        index = self._index if self._held else last
        events = [position for position, step in enumerate(recording.steps) if step.eventful]
        targets = {
            "left": index - 1,
            "right": index + 1,
            "shift+left": index - second,
            "shift+right": index + second,
            "left_square_bracket": max((position for position in events if position < index), default=index),
            "right_square_bracket": min((position for position in events if position > index), default=last),
            "home": 0,
            "end": last,
        }
        if key == "g":
            self._saliency = not self._saliency
        elif key in targets and (self._held or targets[key] < last):
            self._index = max(0, targets[key])
            self._held = recording if self._index < last else None
        else:
            return False
        return True

    def draw(self, mode: Mode, now: float) -> None:
        recording = self._held or self._recorder.recording
        rate = self._recorder.steps_per_second
        room = self._chart.steps
        if not recording.view:
            self._screen.say(self._why_no_picture())
            self._chart.draw((), None, rate)
            return
        first, count = recording.steps[0].number, len(recording.steps)
        if self._held:
            cursor = recording.steps[self._index]
            back = f"{(count - 1 - self._index) / rate:.1f} s back"
            self._screen.draw(packing.unpack(cursor.packed), (), mode, now, 1, back, self._saliency)
            end = min(count, max(room, self._index + room // 2))
        else:
            self._screen.draw(recording.view, (), mode, now, self._speed(), "", self._saliency)
            cursor, end = None, count
        # The chart moves by whole cells, which keeps its shape steady and sends it a quarter as often.
        whole = end - (first + end) % STEPS_PER_CELL
        start = max(0, whole - room + STEPS_PER_CELL)
        self._chart.draw(recording.steps[start : end if cursor else max(0, whole)], cursor, rate)
