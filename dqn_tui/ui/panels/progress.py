"""The small panels: loss, average Q, epsilon and the replay."""

from rich.segment import Segment
from rich.style import Style

from dqn_tui.config.catalogue import FIELDS
from dqn_tui.config.settings import Settings
from dqn_tui.render.chart import Chart
from dqn_tui.render.series import Series
from dqn_tui.runs.lineage import Origin
from dqn_tui.runs.messages import Status
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel, bar, on_change, shortened
from dqn_tui.ui.panels.chart import ChartPanel, forks, span

_LEAST_HEADING = 12  # characters


def loss_heading(settings: Settings) -> str:
    return "KL loss" if settings.head == "categorical" else "Loss"


class CurvePanel(ChartPanel):
    def __init__(self, accent: Style, from_zero: bool = False) -> None:
        super().__init__(accent)
        self._from_zero = from_zero

    @on_change
    def draw(
        self,
        heading: str,
        series: Series,
        latest: float | None,
        origin: Origin | None = None,
        chosen: bool = False,
    ) -> None:
        self.border_style = look.BLUE if chosen else look.BORDER
        heading = f"> {heading}" if chosen else heading
        facts = [] if latest is None else [units.brief(latest)]
        heading = shortened(
            heading, max(_LEAST_HEADING, self.inner_width - 2 - sum(len(f) + 3 for f in facts))
        )
        if not len(series.x):
            self.show(heading, [], self.message("Not yet"))
            return
        body = self.chart_body(
            Chart(line=series, x_start=series.x[0], from_zero=self._from_zero, forks=forks(origin))
        )
        self.show(heading, facts, body, [span(series.x[0], series.x[-1])])


class EpsilonPanel(ChartPanel):
    def __init__(self) -> None:
        super().__init__(look.GREEN)

    @on_change
    def draw(self, settings: Settings, now: int, evaluating: bool, recorded: Series) -> None:
        """A built-in explorer's schedule is known ahead. Of a plug-in's, only what it has reported."""
        if settings.exploration in FIELDS["exploration"].choices:
            line, epsilon = _schedule(settings, now), settings.epsilon(now)
        elif len(recorded.x):
            line, epsilon = recorded, float(recorded.mean[-1])
        else:
            facts = [f"{settings.eval_epsilon:g}" if evaluating else "none"]
            words = "Evaluating" if evaluating else f"{units.printable(settings.exploration)} explores"
            self.show("Epsilon", facts, self.message(words))
            return
        body = self.chart_body(Chart(line=line, marks=Series().extended([now], [epsilon]), from_zero=True))
        if evaluating:
            self.show("Epsilon", [f"{settings.eval_epsilon:g}"], body, [Segment("evaluating", look.PURPLE)])
        elif settings.exploration == "noisy" and now >= settings.warmup_steps:
            self.show("Epsilon", ["none"], self.message("Noisy layers explore"))
        else:
            hold = settings.part_settings.get("hold_max_steps", 1)
            held = [f"held up to {hold}"] if hold != 1 else []
            self.show("Epsilon", [f"{epsilon:.2f}", *held], body, [span(0, max(now, line.x[-1]))])


def _schedule(settings: Settings, now: int) -> Series:
    warmup = settings.warmup_steps
    decayed = warmup + int(settings.part_settings.get("epsilon_decay_steps", 0))
    end = max(now, min(settings.steps, decayed * 3 // 2 + 1))
    corners = sorted({min(max(0, step), end) for step in (0, warmup - 1, warmup, decayed, end)})
    return Series().extended(corners, [settings.epsilon(step) for step in corners])


class ReplayPanel(Panel):
    @on_change
    def draw(self, settings: Settings, status: Status) -> None:
        if not settings.replay:
            self.show("Replay", ["none"], self.message("Each step is learned once"))
            return
        size, capacity = status.replay_size, settings.replay_capacity
        counts = Segment(f" {units.count(size)} of {units.count(capacity)}", look.TEXT)
        body: list[Line] = [
            [Segment(" ", look.TEXT), *bar(size / capacity, self.inner_width - 2, look.BLUE)],
            [counts],
        ]
        if status.replay_device:
            place = "in RAM" if status.replay_device == "cpu" else f"on {status.replay_device}"
            body.append([Segment(f" {units.size(status.replay_bytes)} {place}", look.QUIET)])
        if self.inner_height > len(body) and status.saved_step:
            body.append([Segment(f" saved at step {units.count(status.saved_step)}", look.QUIET)])
        caption = [Segment("prioritised", look.QUIET)] if settings.prioritised_replay else []
        self.show("Replay", [f"{100 * size // capacity}%"], self.midway(body), caption)
