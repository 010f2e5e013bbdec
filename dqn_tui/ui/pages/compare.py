"""Runs on one chart, above a table of how they differ."""

from textual.geometry import Region

from dqn_tui.ui import columns, comparison, look
from dqn_tui.ui.canvas import shortened
from dqn_tui.ui.comparison import Comparison, SetUp
from dqn_tui.ui.pages.large_chart import MetricPage
from dqn_tui.ui.panels.chart import COLOURS
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.set_ups import Row, SetUpTable
from dqn_tui.ui.plot import Subject, figure

_VALUE_WIDTH = 8


class ComparePage(MetricPage):
    keys = (
        ("↑ ↓", "choose a row, whose line goes on top"),
        ("space", "hide its line, or show it"),
        *MetricPage.keys,
        ("s", "each seed by itself, or their mean"),
        ("g", "the next game; G goes back"),
        ("c", "more columns, if the table is too wide"),
        ("f", "give the chart the whole screen, or show the table"),
    )
    terms = (
        ("Shade", "from the worst seed to the best, around their mean"),
        ("Table", "the best recent score first, and the settings that differ"),
    )

    def __init__(self, runs: Comparison, metric: str) -> None:
        super().__init__(metric)
        self._runs, self.table = runs, SetUpTable()
        self._by_seed, self._table_shown = False, True
        self._regroup()

    def _regroup(self) -> None:
        self.rows = comparison.set_ups(self._runs.shown, self._by_seed)
        self._differences = comparison.differences(self.rows)
        self._chosen: SetUp | None = None  # until a key chooses, the best
        self._hidden: frozenset[SetUp] = frozenset()
        self._drawn: object = None

    @property
    def _ready(self) -> bool:
        return all(source.glanced for source in self._runs.shown)

    def _visible(self) -> list[SetUp]:
        return [row for row in self.rows if row not in self._hidden] if self._ready else []

    def _ranked(self) -> list[SetUp]:
        return sorted(self.rows, key=lambda row: row.rank)

    def titles(self) -> dict[str, str]:
        return {metric: columns.title(metric) for metric in self._runs.metrics}

    def subject(self) -> Subject:
        return comparison.subject(self._visible(), self.metric)

    def arrange(self, body: Region) -> list[Region]:
        height = min(len(self.rows) + 1, body.height // 3) if self._table_shown else 0
        chart, table = body.split_horizontal(body.height - height)
        self.table.place(table)
        return [chart]

    def act(self, key: str) -> bool:
        ranked, views = self._ranked(), self._runs.views
        chosen = self._chosen or ranked[0]
        match key:
            case "up" | "down":
                place = ranked.index(chosen) + (1 if key == "down" else -1)
                self._chosen = ranked[max(0, min(len(ranked) - 1, place))]
            case "space":
                self._hidden ^= {chosen}
            case "s":
                self._by_seed = not self._by_seed
                self._regroup()
            case "g" | "G":
                if len(views) > 1:
                    self._runs.show(
                        views[(views.index(self._runs.game) + (1 if key == "g" else -1)) % len(views)]
                    )
                    self._regroup()
            case "c":
                self.table.turn()
            case "f":
                self._table_shown = not self._table_shown
            case _:
                return super().act(key)
        return True

    def draw(self, mode: Mode, now: float) -> None:
        visible, chart = self._visible(), self.chart
        histories = [(source.columns, source.status.state) for source in self._runs.shown if self._ready]
        state = (histories, visible, self._chosen, self.metric, chart.lens, chart.area, chart.plain)
        if state == self._drawn or chart.behind:
            return
        self._drawn = state
        with self._runs.giving_way():
            ranked, subject = self._ranked(), self.subject()
            chosen = self._chosen or ranked[0]
            empty = "Every line is hidden." if not visible else "No run has this yet."
            chart.draw(subject, [*visible, chosen].index(chosen), empty if histories else "Reading…")
            if histories:
                self._draw_table(ranked, subject, ranked.index(chosen))

    def _draw_table(self, ranked: list[SetUp], subject: Subject, chosen: int) -> None:
        readings = dict(zip(self._visible(), self.chart.plot(subject).readings(), strict=False))
        live = any(source.status.state.alive for source in self._runs.shown)
        names = ["Step", *(["State"] if live else []), *self._differences]
        heads = [("Run", 0), ("Newest" if self.chart.lens.cursor is None else "Cursor", _VALUE_WIDTH)]
        rows: list[Row] = []
        for row in ranked:
            reading, hidden = readings.get(row), row in self._hidden
            states = [source.status.state for source in row.sources]
            cells = [
                f"{row.tag} {shortened(row.label, self.chart.area.width // 3)}",
                "hidden" if hidden else figure(reading.mean) if reading else "-",
                row.steps,
                *([str(max(states, key=lambda state: state.alive))] if live else []),
                *(column[row.number] for column in self._differences.values()),
            ]
            rows.append((look.QUIET if hidden else COLOURS[row.colour] + look.STRONG, cells))
        self.table.draw([*heads, *((name, 0) for name in names)], rows, chosen, self.chart.plain)
