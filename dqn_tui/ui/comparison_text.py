"""A comparison as plain lines, for a pipe or a log."""

from collections.abc import Iterator, Sequence

from dqn_tui.render import chart
from dqn_tui.text import units
from dqn_tui.ui import comparison, look
from dqn_tui.ui.columns import EVALUATION, SCORE
from dqn_tui.ui.comparison import Comparison, SetUp
from dqn_tui.ui.lens import Lens
from dqn_tui.ui.plot import Plot, Reading, figure

_HEIGHT = 14
_WHOLE_BYTES = 30_000_000  # of all the histories; of more, the score is drawn from a sample


def _cell(reading: Reading | None) -> str:
    if not reading:
        return "-"
    return f"{figure(reading.mean)} ({reading.spread})" if reading.points > 1 else figure(reading.mean)


def _table(rows: Sequence[SetUp], metric: str, width: int) -> list[str]:
    table = {"Run": [f"{row.tag} {row.label}" for row in rows]}
    for each in dict.fromkeys((metric, SCORE, EVALUATION)):
        subject = comparison.subject(rows, each)
        table[subject.title] = [_cell(reading) for reading in Plot(subject, Lens(), width).readings()]
    table["Step"] = [row.steps for row in rows]
    headed = [[name, *cells] for name, cells in (*table.items(), *comparison.differences(rows).items())]
    head, *body = zip(*headed, strict=True)
    ranked = sorted(rows, key=lambda row: row.rank)
    return units.table([head, *(body[row.number] for row in ranked)], "<" * len(head))


def lines(runs: Comparison, metric: str, width: int, plain: bool) -> Iterator[str]:
    """For each game, a chart of `metric`, and a table of the newest values. The runs have been glanced at."""
    size = sum(path.stat().st_size for source in runs.sources if (path := source.run.history).exists())
    for game in [None] if runs.views[0] is None else filter(None, runs.views):
        runs.show(game)
        # A sample could miss what is seldom measured, so it serves only for the score.
        for source in runs.shown if size <= _WHOLE_BYTES or metric != SCORE else ():
            while source.read_on():
                pass
        rows = comparison.set_ups(runs.shown)
        subject = comparison.subject(rows, metric)
        sampled = "" if all(source.whole for source in runs.shown) else ", drawn from a sample"
        yield f"{game or 'All games'}: {subject.title} by steps{sampled}"
        best = min(rows, key=lambda row: row.rank).number
        drawn = chart.draw(Plot(subject, Lens(), width).chart(best), width, _HEIGHT)
        for row in drawn or [[("No run has this yet.", "axis")]]:
            text = "".join(text for text, _ in row).rstrip()
            yield text.translate(chart.PLAIN | look.PLAIN) if plain else text
        yield from ("", *_table(rows, metric, width), "")
        for source in runs.shown:
            source.forget()
    yield "Figures are each run's newest. Of several seeds, they are the mean (worst to best)."
