"""The game and its value, under the return chart of the run whose weights are playing."""

from collections.abc import Callable

from textual.geometry import Region

from dqn_tui.runs import lineage, metrics, timeline
from dqn_tui.runs.directory import Run
from dqn_tui.ui.curves import Curves
from dqn_tui.ui.pages.page import Page
from dqn_tui.ui.pages.value import ValuePage
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.timeline import TimelinePanel


class TimelinePage(Page):
    """`move` is asked to put the weights of a moment into play, and `step` says whose are."""

    hints = (("< >", "Weights"), *ValuePage.hints)
    keys = (("< >", "play on with the run's earlier or later weights; b: its best"), *ValuePage.keys)
    terms = (("Return", "the run's score as it trained; ^ where it kept weights"), *ValuePage.terms)

    def __init__(
        self, value: ValuePage, run: Run, step: Callable[[], int], move: Callable[[timeline.Moment], None]
    ) -> None:
        self._value, self._run, self._step, self._move = value, run, step, move
        self._chart, self._reader, self._curves = (
            TimelinePanel(),
            metrics.Reader(run),
            Curves(origin=lineage.origin(run)),
        )
        self._kept = tuple(timeline.kept(run))
        self._unusable: set[int] = set()  # damaged files, which would bar the way
        self.panels = (self._chart, *value.panels)

    def catch_up(self) -> None:
        """Read what the run has added. That may take a while, so it is for another thread."""
        if rows := self._reader.new_rows():
            self._curves = self._curves.extended(rows)
        self._kept = tuple(timeline.kept(self._run))

    def arrange(self, body: Region) -> tuple[Region, ...]:
        game, side, q_values = self._value.arrange(body)
        chart, value = side.split_horizontal((side.height + 1) // 2)
        return chart, game, value, q_values

    def press(self, key: str) -> bool:
        step, kept = self._step(), set(self._kept) - self._unusable
        moments: dict[str, timeline.Moment] = {
            "less_than_sign": max((each for each in kept if each < step), default=step),
            "greater_than_sign": min((each for each in kept if each > step), default=step),
            "b": "best",
        }
        if key not in moments:
            return self._value.press(key)
        if (moment := moments[key]) != step:
            self._move(moment)
            if isinstance(moment, int) and self._step() != moment:
                self._unusable.add(moment)
        return True

    def draw(self, mode: Mode, now: float) -> None:
        self._chart.draw(self._curves, self._kept, self._step())
        self._value.draw(mode, now)
