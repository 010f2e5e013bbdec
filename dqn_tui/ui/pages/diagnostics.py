"""The measurements behind the verdict, what the parts report, and the machine's load."""

from collections.abc import Callable

from textual.geometry import Region

from dqn_tui.config.settings import Settings
from dqn_tui.render.series import Series
from dqn_tui.runs.messages import Verdict
from dqn_tui.runs.scalars import ACTIONS, DIAGNOSTICS, MACHINE, ROUND, is_measurement
from dqn_tui.ui import columns
from dqn_tui.ui.feed import Feed
from dqn_tui.ui.pages.charts import ChartsPage
from dqn_tui.ui.panels.diagnostics import MACHINE_ROWS, ActionsPanel, MachinePanel, ValueAndReturnPanel
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.verdict import EvidencePanel, VerdictBar, evidence_lines

_HEADINGS = {
    "predicted_value": "Value",
    "td_error": "TD error",
    "gradient_norm": "Gradient",
    "action_gap": "Action gap",
    "dormant_units": "Dormant units",
}
_SIDE_WIDTH = 27
_NONE = Series()
_SMOOTHED = 5  # the bars are the mean of so many measurements


class DiagnosticsPage(ChartsPage):
    terms = (
        ("Value", "Q is the best Q-value, R the discounted rewards that followed"),
        ("TD error", "how far a prediction is from its target, as the head counts it"),
        ("Gradient", "the norm of one minibatch's gradient, before any clipping"),
        ("Action gap", "the best Q-value less the second best"),
        ("Dormant", "the share of ReLU units that give next to nothing"),
        ("Weights", "how far they moved between measurements, over their norm"),
        ("PART/NAME", "the mean of what that part has reported, each second"),
        ("Best action", "in how many recent states each has the highest Q-value"),
        ("Machine", "loads, and where the host's time goes in a round"),
    )

    def __init__(self, settings: Settings, feed: Feed, verdict: Callable[[], Verdict | None]) -> None:
        super().__init__(settings, feed)
        self._verdict, self._bar, self._evidence = verdict, VerdictBar(), EvidencePanel()
        self._value, self._actions, self._machine = ValueAndReturnPanel(), ActionsPanel(), MachinePanel()
        self.panels = [self._bar, self._evidence, self._actions, self._machine, self._value, *self.panels]

    def _series(self, name: str) -> Series:
        return self._feed.curves.scalars.get(name, _NONE)

    def curves(self) -> list[tuple[str, str, Series, float | None]]:
        headings = {DIAGNOSTICS + name: heading for name, heading in _HEADINGS.items()}
        headings |= {
            name: columns.title(name) for name in self._feed.curves.scalars if not is_measurement(name)
        }
        headings[DIAGNOSTICS + "weight_change"] = "Weights moved"
        every = ((name, heading, self._series(name)) for name, heading in headings.items())
        return [(*curve, float(curve[2].mean[-1]) if len(curve[2].x) else None) for curve in every]

    def _recent(self, group: str) -> dict[str, float]:
        """What is no longer measured is left out, as is a GPU that the run has moved from."""
        always = self._series(MACHINE + "cpu_cores").x[-_SMOOTHED:]
        return {
            name.removeprefix(group): float(series.mean[-_SMOOTHED:].mean())
            for name, series in self._feed.curves.scalars.items()
            if name.startswith(group) and len(series.x) and len(always) and series.x[-1] >= always[0]
        }

    def arrange(self, body: Region) -> list[Region]:
        verdict = self._verdict()
        bar, body = body.split_horizontal(1 if verdict else 0)
        rows = len(evidence_lines(verdict, body.width))
        evidence, body = body.split_horizontal(rows + 2 if rows else 0)
        charts, side = body.split_vertical(-max(_SIDE_WIDTH, body.width // 4))
        unused = 0 if "gpu_load" in self._recent(MACHINE) else 2
        actions, machine = side.split_horizontal(-max(MACHINE_ROWS + 2 - unused, side.height // 3))
        first, *rest = super().arrange(charts)
        value_or_first = (Region(), first) if self._first else (first, Region())
        return [bar, evidence, actions, machine, *value_or_first, *rest]

    def draw(self, mode: Mode, now: float) -> None:
        super().draw(mode, now)
        self._bar.draw(verdict := self._verdict())
        if verdict and verdict.evidence:
            self._evidence.draw(verdict)
        predicted, received = (
            self._series(DIAGNOSTICS + name) for name in ("predicted_value", "received_return")
        )
        self._value.draw(predicted, received, self._feed.curves.origin, self._chosen == 0)
        self._actions.draw(self._recent(ACTIONS))
        self._machine.draw(self._recent(MACHINE), self._recent(ROUND))
