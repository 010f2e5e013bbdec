"""A run's history, boiled down to what the small charts draw."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dqn_tui.render.series import Series
from dqn_tui.runs import metrics, recent_games
from dqn_tui.runs.lineage import Origin
from dqn_tui.ui.columns import EVALUATION, GAMES, SCORE, Columns, Table


class Curves(NamedTuple):
    games: Series = Series()
    recent_mean: Series = Series()
    evaluations: Series = Series()
    loss: Series = Series()
    average_q: Series = Series()
    epsilon: Series = Series()
    scalars: Mapping[str, Series] = {}  # what parts report, by name
    last_train: metrics.Train | None = None
    columns: Columns = Columns()  # every row, for a chart that fills the screen
    origin: Origin | None = None  # if the run is a fork

    @property
    def headline_scores(self) -> tuple[float, ...]:
        """The games that the headline score is the mean of."""
        steps, scores = self.columns.recent_steps, self.columns.recent_scores
        return scores[-recent_games.counts(steps)[-1] :] if steps else ()

    def extended(self, rows: Sequence[metrics.Row]) -> Curves:
        def longer(series: Series, table: Table, name: str) -> Series:
            return series.extended(table.column("step"), table.column(name))

        new = self.columns.after(rows)
        return Curves(
            longer(self.games, new.games, GAMES),
            longer(self.recent_mean, new.games, SCORE),
            longer(self.evaluations, new.evaluations, EVALUATION),
            longer(self.loss, new.trains, "loss"),
            longer(self.average_q, new.trains, "average_q"),
            longer(self.epsilon, new.trains, "epsilon"),
            {
                name: longer(self.scalars.get(name, Series()), new.trains, name)
                for name in dict.fromkeys([*self.scalars, *new.scalars])
            },
            next((row for row in reversed(rows) if type(row) is metrics.Train), self.last_train),
            self.columns.joined(new),
            self.origin,
        )
