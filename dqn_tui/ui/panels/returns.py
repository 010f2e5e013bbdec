"""The scores of training games, or of an evaluation while there is one."""

import math

from rich.segment import Segment

from dqn_tui.atari import published, scores
from dqn_tui.render.chart import MARK, Chart
from dqn_tui.render.series import Series
from dqn_tui.runs.messages import Evaluation
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, on_change
from dqn_tui.ui.curves import Curves
from dqn_tui.ui.panels.chart import ChartPanel, forks, span
from dqn_tui.ui.plot import backdrop


def levels(paper: scores.Reference | None) -> tuple[tuple[str, float], ...]:
    """Random play comes last, since of the levels in one row only the first is drawn."""
    return (*paper.levels[1:], paper.levels[0]) if paper else ()


class ReturnsPanel(ChartPanel):
    def __init__(self, paper: scores.Reference | None, curve: published.Curve | None = None) -> None:
        super().__init__(look.BLUE)
        self._paper, self._levels, self._curve = paper, levels(paper), curve

    @on_change
    def draw(self, curves: Curves) -> None:
        recent = curves.headline_scores
        if not recent:
            self.show("Episode return", [], self.message("No game has ended yet."))
            return
        facts = [
            f"last {len(recent)}: {units.score(sum(recent) / len(recent))}",
            f"best {units.score(curves.games.high.max())}",
        ]
        end = max([curves.games.x[-1], *curves.evaluations.x])
        chart = Chart(curves.games, curves.recent_mean, curves.evaluations, self._levels)
        body = self.chart_body(
            chart._replace(backdrop=backdrop(self._curve, end), forks=forks(curves.origin))
        )
        legend = (
            [Segment(MARK, look.AMBER), Segment(" evaluation · ", look.QUIET)]
            if len(curves.evaluations.x)
            else []
        )
        self.show("Episode return", facts, body, [*legend, span(0, end)])

    @on_change
    def draw_evaluation(self, evaluation: Evaluation) -> None:
        done, body = evaluation.scores, self._score_grid(evaluation)
        summary = scores.summarise(done, self._paper).describe() if done else "The games are under way."
        body.insert(0, [Segment(f" {'mean ' if done else ''}{summary}", look.PURPLE + look.STRONG)])
        if (room := self.inner_height - len(body) - 1) >= 4:
            marks = Series().extended(range(1, len(done) + 1), done)
            body += [
                [],
                *self.chart_body(Chart(marks=marks, levels=self._levels, x_end=evaluation.episodes), room),
            ]
        caption = [Segment(self._paper.describe(), look.QUIET)] if self._paper else None
        facts = [
            f"{len(done)} of {evaluation.episodes} games",
            f"{evaluation.cut} cut short" if evaluation.cut else "",
        ]
        facts += [f"step {units.count(evaluation.step)}", evaluation.protocol] if evaluation.protocol else []
        self.show("Evaluation", [fact for fact in facts if fact], body, caption)

    def _score_grid(self, evaluation: Evaluation) -> list[Line]:
        """A place for every game, in full if there is room and else to three digits."""
        rows = max(1, self.inner_height - 1)
        for spell in ("{:.0f}".format, units.count):
            texts = [spell(score) for score in evaluation.scores]
            width = max([3, *map(len, texts)]) + 1
            across = max(1, self.inner_width // width)
            if across * rows >= evaluation.episodes:
                break
        across = next((n for n in (15, 10) if n <= across and n * rows >= evaluation.episodes), across)
        width = min(self.inner_width // across, width + 2)
        slots = [Segment(text.rjust(width), look.TEXT) for text in texts]
        slots += [Segment("·".rjust(width), look.BORDER)] * (evaluation.episodes - len(texts))
        grid = [slots[start : start + across] for start in range(0, len(slots), across)]
        first = max(0, math.ceil(len(texts) / across) - rows)
        return grid[first : first + rows]
