"""The map of the last hidden layer, and the state under its cursor."""

import numpy as np
from textual.geometry import Offset, Region

from dqn_tui.runs import packing
from dqn_tui.runs.mapping import Failure, Map, Mapper, News
from dqn_tui.ui import layout
from dqn_tui.ui.pages.page import Page
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.game_and_q_values import LIKELY_ACTIONS, GameAndQValues
from dqn_tui.ui.panels.scatter import ScatterPanel

_DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_SQUARE = np.array((1, 2))  # a cell is twice as tall as it is wide
_LEAP = 6  # columns, with shift


class MapPage(Page):
    uses_mouse = True
    hints = (("← → ↑ ↓", "Move"), (", .", "Time"), ("[ ]", "Value"))
    keys = (
        ("← → ↑ ↓", "move the cursor, as does the mouse; with shift, further"),
        (", .", "to the state visited before or after this one"),
        ("[ ]", "to a state of lower or higher value"),
        ("home end", "to the state of the lowest or the highest value"),
    )
    terms = (
        ("Map", "states that the agent visited. Those that its last hidden layer"),
        ("", "finds alike lie together. Blue is a low value V, red a high one"),
    )

    def __init__(self) -> None:
        self._scatter, self._screen = ScatterPanel(), GameAndQValues()
        self.panels = (self._scatter, self._screen.game, self._screen.q_values)
        self._mapper: Mapper | None = None

    def follow(self, mapper: Mapper) -> None:
        self._mapper, self._chosen = mapper, -1

    @property
    def news(self) -> News:
        return self._mapper.news if self._mapper else Failure("No map has been asked for.")

    def _cursor(self, states: Map) -> int:
        return self._chosen if self._chosen >= 0 else int(np.argmax(states.values))

    def arrange(self, body: Region) -> layout.Map:
        news = self.news
        return layout.map_of_states(body, news.action_names if isinstance(news, Map) else LIKELY_ACTIONS)

    def press(self, key: str) -> bool:
        if not isinstance(states := self.news, Map):
            return False
        chosen, last = self._cursor(states), len(states.values) - 1
        if direction := _DIRECTIONS.get(key.removeprefix("shift+")):
            cells = self._scatter.grid(states).cells
            offsets = (cells - cells[chosen]) * _SQUARE
            along, aside = offsets @ direction, offsets @ direction[::-1]
            costs = np.abs(along - (_LEAP if key.startswith("shift+") else 0)) + 2 * np.abs(aside)
            self._chosen = int(np.where(along > 0, costs, np.inf).argmin()) if along.max() > 0 else chosen
        elif step := {"comma": -1, "full_stop": 1}.get(key):
            self._chosen = max(0, min(last, chosen + step))
        elif share := {"left_square_bracket": -0.02, "right_square_bracket": 0.02, "home": -1, "end": 1}.get(
            key
        ):
            ranking = np.argsort(states.values).tolist()
            self._chosen = ranking[max(0, min(last, ranking.index(chosen) + round(share * last)))]
        else:
            return False
        return True

    def point(self, cell: Offset) -> None:
        if isinstance(states := self.news, Map) and self._scatter.area.contains_point(cell):
            offsets = self._scatter.grid(states).cells - (cell - self._scatter.area.offset - (1, 1))
            self._chosen = int(np.square(offsets * _SQUARE).sum(1).argmin())

    def draw(self, mode: Mode, now: float) -> None:
        news = self.news
        if isinstance(news, Map):
            chosen = self._cursor(news)
            self._scatter.draw(news, chosen)
            self._screen.draw(packing.unpack(news.views[chosen]), (), mode, now, note=f"state {chosen + 1:,}")
            return
        self._screen.say("The state under the cursor will show here.")
        if isinstance(news, Failure):
            self._scatter.say(news.text)
        else:
            self._scatter.draw_progress(news)
