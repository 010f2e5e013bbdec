"""A run's whole history as arrays, so that a chart can zoom in as far as single rows."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqn_tui.render.series import Floats
from dqn_tui.render.trace import Trace
from dqn_tui.runs import metrics, recent_games
from dqn_tui.text import units

SCORE, GAMES, EVALUATION = "score", "games", "evaluation"
_TRAINING = ("loss", "average_q", "epsilon", "steps_per_second", "updates", "replay_size")
_TITLES = {
    SCORE: "Episode return",
    "loss": "Loss",
    "average_q": "Average Q",
    "epsilon": "Epsilon",
    EVALUATION: "Evaluation",
    "length": "Episode length",
    "steps_per_second": "Steps a second",
    "updates": "Updates",
    "replay_size": "Replay size",
}
_TRACES_KEPT = 3  # as many as one chart draws
type Block = Mapping[str, NDArray[Any]]


def title(metric: str) -> str:
    return _TITLES.get(metric) or units.printable(metric)


class Table(NamedTuple):
    """The rows of one kind, in blocks that are merged as they grow, so that few rows are ever copied."""

    blocks: tuple[Block, ...] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for block in self.blocks for name in block))

    def column(self, name: str) -> NDArray[Any]:
        """NaN in the rows that do not have it."""
        parts = [
            block[name] if name in block else np.full(len(block["step"]), np.nan, np.float32)
            for block in self.blocks
        ]
        return parts[0] if len(parts) == 1 else np.concatenate([*parts, np.zeros(0, np.float32)])

    def merged(self) -> Table:
        return Table(({name: self.column(name) for name in self.names},)) if self.blocks[1:] else self

    def joined(self, later: Table) -> Table:
        blocks = [*self.blocks, *later.blocks]
        while len(blocks) > 1 and len(blocks[-2]["step"]) < 2 * len(blocks[-1]["step"]):
            blocks[-2:] = Table(tuple(blocks[-2:])).merged().blocks
        return Table(tuple(blocks))


def _floats(rows: Sequence[metrics.Row], *names: str) -> dict[str, Floats]:
    return {name: np.array(list(map(attrgetter(name), rows)), float) for name in names}


class Columns:
    """Never changed once it is made, so one thread can extend a history while another draws it."""

    def __init__(
        self,
        tables: tuple[Table, ...] = (Table(), Table(), Table()),
        recent: tuple[tuple[float, ...], tuple[float, ...]] = ((), ()),
    ) -> None:
        self._tables = self.games, self.trains, self.evaluations = tables
        self._recent = self.recent_steps, self.recent_scores = recent  # of the last games
        self._traces: dict[str, Trace] = {}

    def after(self, rows: Sequence[metrics.Row]) -> Columns:
        """The columns of these rows alone, which come after those here."""
        games = _floats(
            [row for row in rows if type(row) is metrics.Episode], "step", "time", "score", "length"
        )
        known = len(self.recent_scores)
        steps = np.concatenate([self.recent_steps, games["step"]])
        scores = np.concatenate([self.recent_scores, games["score"]])
        totals, ends = np.concatenate([[0], np.cumsum(scores)]), np.arange(known, len(scores)) + 1
        starts = ends - recent_games.counts(steps)[known:]
        games |= {GAMES: games["score"], SCORE: (totals[ends] - totals[starts]) / (ends - starts)}

        train_rows = [row for row in rows if type(row) is metrics.Train]
        reports = [row.scalars for row in train_rows]
        measured = {
            name: np.array([report.get(name) for report in reports], float)
            for name in {name: None for report in reports for name in report}
        } | _floats(train_rows, *_TRAINING)
        with np.errstate(over="ignore"):  # the history has six digits of each, which float32 holds
            trains: Block = {name: values.astype(np.float32) for name, values in measured.items()}
        trains = {**trains, **_floats(train_rows, "step", "time")}

        evaluations = _floats([row for row in rows if type(row) is metrics.Eval], "step", "time", "mean")
        evaluations[EVALUATION] = evaluations.pop("mean")
        return Columns(
            tuple(Table((block,) if len(block["step"]) else ()) for block in (games, trains, evaluations)),
            (tuple(steps[-recent_games.MOST :].tolist()), tuple(scores[-recent_games.MOST :].tolist())),
        )

    def joined(self, later: Columns) -> Columns:
        pairs = zip(self._tables, later._tables, strict=True)
        return Columns(tuple(table.joined(more) for table, more in pairs), later._recent)

    def merged(self) -> Columns:
        """The same, in one block for each table, which is quicker to draw."""
        return Columns(tuple(map(Table.merged, self._tables)), self._recent)

    def extended(self, rows: Sequence[metrics.Row]) -> Columns:
        return self.joined(self.after(rows))

    @property
    def scalars(self) -> list[str]:
        """The names of what parts have reported."""
        return [name for name in self.trains.names if name not in ("step", "time", *_TRAINING)]

    @property
    def metrics(self) -> list[str]:
        return [*_TITLES, *self.scalars]

    def last(self, name: str) -> float:
        """The highest `step` or `time` so far."""
        return max((float(table.blocks[-1][name].max()) for table in self._tables if table.blocks), default=0)

    def trace(self, metric: str) -> Trace:
        if metric not in self._traces:
            self._traces = dict(list(self._traces.items())[1 - _TRACES_KEPT :]) | {
                metric: self._trace(metric)
            }
        return self._traces[metric]

    def _trace(self, metric: str) -> Trace:
        table = next((table for table in self._tables if metric in table.names), Table())
        steps, seconds, values = map(table.column, ("step", "time", metric))
        kept: NDArray[Any] | slice
        kept = finite = np.isfinite(values)
        if (steps[1:] < steps[:-1]).any():  # evaluations may end out of turn
            kept = finite.nonzero()[0][steps[finite].argsort(kind="stable")]
        elif finite[(missing := len(finite) - np.count_nonzero(finite)) :].all():  # as after a warm-up
            kept = slice(missing, None)
        return Trace(steps[kept], seconds[kept], values[kept].astype(float))
