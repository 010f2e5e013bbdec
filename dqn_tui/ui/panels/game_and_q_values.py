"""The game's picture and its Q-values, which most pages show."""

import math
from collections.abc import Sequence

from dqn_tui.runs.messages import View
from dqn_tui.ui.panels.game import GamePanel, Mode
from dqn_tui.ui.panels.q_values import QValuesPanel

LIKELY_ACTIONS = ("NOOP", "FIRE", "RIGHT", "LEFT", "RIGHTFIRE", "LEFTFIRE")  # until the game says
_PICTURE_SECONDS = 0.05  # at least, between pictures


class GameAndQValues:
    """Two panels that are drawn together, so that they always show the same step."""

    def __init__(self, q_values: QValuesPanel | None = None) -> None:
        self.game, self.q_values = GamePanel(), q_values or QValuesPanel()
        self._last_picture = -math.inf

    def draw(
        self,
        view: View,
        values: Sequence[float],
        mode: Mode,
        now: float,
        speed: float = 1,
        note: str = "",
        saliency: bool = False,
        bonuses: tuple[float, ...] = (),
    ) -> None:
        resting = 0 <= now - self._last_picture < _PICTURE_SECONDS or self.q_values.behind
        if resting and self.game.last_call:
            return
        if self.game.draw(view, mode, speed, note, saliency, bonuses):
            self._last_picture = now
        elif self.game.behind:
            return
        if view.q_values:
            self.q_values.draw(view, values)

    def say(self, text: str, alarming: bool = False) -> None:
        self.game.say(text, alarming)
        self.q_values.draw(None, ())
