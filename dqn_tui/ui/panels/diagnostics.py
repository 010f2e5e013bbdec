"""The panels of the diagnostics page that are no plain chart."""

from collections.abc import Mapping

from rich.segment import Segment
from rich.style import Style

from dqn_tui.render.chart import Chart, Overlay
from dqn_tui.render.series import Series
from dqn_tui.runs.lineage import Origin
from dqn_tui.runs.scalars import PHASES
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel, bar, on_change
from dqn_tui.ui.panels.chart import COLOURS, ChartPanel, forks

MACHINE_ROWS = 3 + len(PHASES)


def _gauges(rows: list[tuple[str, float, str, Style]], width: int) -> list[Line]:
    """Each has a name, a bar that is filled to some share, and a figure."""
    names, figures = max(len(row[0]) for row in rows), max(len(row[2]) for row in rows)
    return [
        [
            Segment(f" {name:{names}} ", look.TEXT),
            *bar(share, width - names - figures - 4, style),
            Segment(f" {figure:>{figures}}", look.QUIET),
        ]
        for name, share, figure, style in rows
    ]


class ValueAndReturnPanel(ChartPanel):
    def __init__(self) -> None:
        super().__init__(look.PURPLE)

    @on_change
    def draw(self, predicted: Series, received: Series, origin: Origin | None, chosen: bool) -> None:
        self.border_style = look.BLUE if chosen else look.BORDER
        heading = "> Value" if chosen else "Value"
        if not len(predicted.x):
            self.show(heading, [], self.message("Not yet"))
            return
        lines = [
            Overlay(series.thinned(2 * self.inner_width), tag, COLOURS.index(style))
            for series, tag, style in ((received, "R", look.GREEN), (predicted, "Q", look.PURPLE))
        ]
        body = self.chart_body(Chart(overlays=lines, x_start=predicted.x[0], forks=forks(origin)))
        got = units.brief(received.mean[-1]) if len(received.x) else "not yet"
        value = Segment(f"Q {units.brief(predicted.mean[-1])}", look.PURPLE)
        self.show(heading, [[value]], body, [Segment(f"R, received: {got}", look.GREEN)])


class ActionsPanel(Panel):
    @on_change
    def draw(self, shares: Mapping[str, float]) -> None:
        """Where there is no room for all, the most chosen."""
        if not shares:
            self.show("Best action", [], self.message("Not yet"))
            return
        most = sorted(shares, key=lambda name: -shares[name])[: self.inner_height]
        names = most if len(most) < len(shares) else list(shares)
        top = shares[most[0]] or 1
        rows = [
            (units.printable(name), shares[name] / top, f"{shares[name]:.0%}", look.BLUE) for name in names
        ]
        caption = f"top {len(most)} of {len(shares)}" if len(most) < len(shares) else "share of states"
        body = _gauges(rows, self.inner_width)
        self.show("Best action", [], self.midway(body), [Segment(caption, look.QUIET)])


class MachinePanel(Panel):
    @on_change
    def draw(self, machine: Mapping[str, float], phases: Mapping[str, float]) -> None:
        """`phases` are the milliseconds of a round."""
        rows = []
        if (load := machine.get("gpu_load")) is not None:
            rows.append(("GPU", load, f"{load:.0%}", look.GREEN))
        if size := machine.get("gpu_total_gb"):
            used = machine.get("gpu_used_gb", 0)
            rows.append(("GPU GB", used / size, f"{used:.0f}/{size:.0f}", look.GREEN))
        if cores := machine.get("cpu_cores"):
            busy = machine.get("cpu_cores_busy", 0)
            rows.append(("CPU cores", busy / cores, f"{busy:.1f}/{cores:.0f}", look.GREEN))
        if not (total := sum(phases.values())):
            self.show("Machine", [], self.message("Not yet"))
            return
        rows += [
            (units.printable(name), ms / total, f"{ms / total:.0%}", look.ORANGE)
            for name, ms in phases.items()
        ]
        caption = [Segment(f"of a {units.score(total)} ms round", look.ORANGE)]
        self.show("Machine", [], self.midway(_gauges(rows, self.inner_width)), caption)
