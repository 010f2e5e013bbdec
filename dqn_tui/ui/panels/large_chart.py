"""A chart with room to be read: values at a cursor, and an axis."""

from rich.segment import Segment

from dqn_tui.ui import lens, look
from dqn_tui.ui.canvas import Line, on_change, shortened, width_of
from dqn_tui.ui.lens import Lens
from dqn_tui.ui.panels.chart import COLOURS, ChartPanel
from dqn_tui.ui.plot import Plot, Subject, figure

_MARGIN = 6  # cells, about, that the labels of the y axis take


class LargeChart(ChartPanel):
    def __init__(self) -> None:
        super().__init__(look.BLUE)
        self.lens = Lens()

    def press(self, key: str, subject: Subject) -> bool:
        after = self.lens.pressed(key, subject.traces, self.inner_width - _MARGIN)
        self.lens = after or self.lens
        return after is not None

    def plot(self, subject: Subject) -> Plot:
        return Plot(subject, self.lens, self.inner_width - _MARGIN)

    def draw(self, subject: Subject, chosen: int = 0, empty: str = "Not yet") -> None:
        self._draw(subject, self.lens, chosen, empty)

    @on_change
    def _draw(self, subject: Subject, view: Lens, chosen: int, empty: str) -> None:
        plot, title = self.plot(subject), shortened(subject.title, self.inner_width // 2)
        zoom = lens.extent(subject.traces, view.axis) / (plot.end - plot.start)
        facts = [
            *(["log"] if view.log else []),
            *([f"smoothed over {plot.length(plot.smoothing)}"] if plot.smoothing else []),
            *([f"zoom ×{zoom:,.0f}"] if zoom > 1 else []),
        ]
        caption = [Segment("steps" if view.axis == "steps" else "time of training", look.QUIET)]
        if (curve := subject.reference) and view.axis == "steps":
            source = Segment(f"{curve.agent}: {curve.basis} · ", look.QUIET)
            caption = [source, *caption] if width_of([source, *caption]) + 2 <= self.inner_width else caption
        if body := self.chart_body(plot.chart(chosen), self.inner_height - 1):
            self.show(title, facts, [self._readout(plot, chosen), *body], caption)
        else:
            any_points = any(len(trace.values) for trace in subject.traces)
            self.show(title, facts, self.message("Nothing here; 0 shows it all." if any_points else empty))

    def _readout(self, plot: Plot, chosen: int) -> Line:
        """The chosen line's value, or both if there are two."""
        lines, readings = plot.subject.lines, plot.readings()
        line, remarks = [Segment(f" {plot.place()}", look.TEXT)], []
        for number, (seeds, reading) in enumerate(zip(lines, readings, strict=True)):
            if reading and (number == chosen or len(lines) == 2):
                name = seeds.tag or ("recent mean" if plot.subject.games else "")
                value = f"{name} {figure(reading.mean)}".strip()
                line.append(Segment(f"  {value}", COLOURS[seeds.colour] + look.STRONG))
                if number == chosen and seeds.traces[1:]:
                    remarks = [f"{reading.points} of {len(seeds.traces)} seeds of {name}, {reading.spread}"]
                elif len(lines) == 1:
                    remarks = plot.remarks(reading)
        for remark in (*remarks, *plot.reference_remark()):
            longer = [*line, Segment(f" · {remark}", look.QUIET)]
            line = longer if width_of(longer) <= self.inner_width else line
        return line
