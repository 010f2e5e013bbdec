"""One chart on the whole screen."""

import abc
from collections.abc import Mapping

from textual.geometry import Region

from dqn_tui.atari import published, scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.settings import Settings
from dqn_tui.render.chart import MARK
from dqn_tui.runs.scalars import DIAGNOSTICS
from dqn_tui.ui import columns, lens, look
from dqn_tui.ui.columns import EVALUATION, GAMES, SCORE
from dqn_tui.ui.feed import Feed
from dqn_tui.ui.pages.page import Hints, Page
from dqn_tui.ui.panels.chart import COLOURS
from dqn_tui.ui.panels.dialog import Table
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.large_chart import LargeChart
from dqn_tui.ui.panels.progress import loss_heading
from dqn_tui.ui.panels.returns import levels
from dqn_tui.ui.plot import Seeds, Subject

_PREDICTED, _RECEIVED = DIAGNOSTICS + "predicted_value", DIAGNOSTICS + "received_return"


class MetricPage(Page):
    """A large chart of any one of several metrics."""

    keys: Table = (("tab /", "the next metric, or find one by its name; shift+tab goes back"), *lens.KEYS)
    hints: Hints = (
        ("tab", "Metric"),
        ("← →", "Cursor"),
        ("+ -", "Zoom"),
        ("] [", "Smooth"),
        ("l", "Log"),
        ("t", "Time"),
        ("/", "Find"),
    )

    def __init__(self, metric: str = SCORE) -> None:
        self.metric, self.chart = metric, LargeChart()
        self.panels = (self.chart,)

    @abc.abstractmethod
    def titles(self) -> Mapping[str, str]:
        """By metric."""

    @abc.abstractmethod
    def subject(self) -> Subject: ...

    def choose(self, metric: str) -> None:
        self.metric = metric

    def press(self, key: str) -> bool:
        """While the search is open, the keys are its own."""
        return len(self.chart.app.screen_stack) == 1 and self.act(key)

    def act(self, key: str) -> bool:
        if key == "slash":
            from dqn_tui.ui.metric_search import open_search

            open_search(self.chart.app, self.titles(), self.choose)
        elif key in ("tab", "shift+tab"):
            metrics = list(dict.fromkeys([*self.titles(), self.metric]))
            self.choose(metrics[(metrics.index(self.metric) + (1 if key == "tab" else -1)) % len(metrics)])
        else:
            return self.chart.press(key, self.subject())
        return True


class LargeChartPage(MetricPage):
    """The dashboard's. `back` is the page that it was opened from."""

    terms = (
        ("Line", "where a column has several points, their mean"),
        ("Dots", "their extremes; of the return, whole games' scores"),
        (MARK, "evaluations"),
        ("Shade", "a published agent, from its worst seed to its best"),
    )

    def __init__(self, settings: Settings, feed: Feed, back: Page) -> None:
        super().__init__()
        self._feed, self._loss, self.back = feed, loss_heading(settings), back
        paper = scores.reference(settings.game, Protocol.of(settings, settings.eval_max_frames))
        self._reference, self._levels = published.for_run(settings), levels(paper)

    def opened_from(self, page: Page) -> LargeChartPage:
        self.back, self.metric = page, getattr(page, "metric", SCORE)
        return self

    def titles(self) -> dict[str, str]:
        metrics = dict.fromkeys([*self._feed.curves.columns.metrics, self.metric])
        return {metric: columns.title(metric) for metric in metrics} | {"loss": self._loss}

    def subject(self) -> Subject:
        trace, origin = self._feed.curves.columns.trace, self._feed.curves.origin
        subject = Subject(self.titles()[self.metric], (Seeds((trace(self.metric),), origin),))
        if self.metric == _PREDICTED:  # it says little without what really followed
            pair = (
                Seeds((trace(_PREDICTED),), origin, "Q", COLOURS.index(look.PURPLE)),
                Seeds((trace(_RECEIVED),), None, "R", COLOURS.index(look.GREEN)),
            )
            return Subject("Value: Q predicts, R received", pair)
        if self.metric == SCORE:
            subject = subject._replace(games=trace(GAMES), evaluations=trace(EVALUATION))
        if self.metric in (SCORE, EVALUATION):
            subject = subject._replace(reference=self._reference, levels=self._levels)
        return subject

    def arrange(self, body: Region) -> list[Region]:
        return [body]

    def draw(self, mode: Mode, now: float) -> None:
        self.chart.draw(self.subject())
