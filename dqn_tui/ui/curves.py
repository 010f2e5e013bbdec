"""A run's history, boiled down to what the charts draw."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dqn_tui.render.series import Series
from dqn_tui.runs import metrics, recent_games


class Curves(NamedTuple):
    games: Series = Series()
    recent_mean: Series = Series()
    evaluations: Series = Series()
    loss: Series = Series()
    average_q: Series = Series()
    epsilon: Series = Series()
    scalars: Mapping[str, Series] = {}  # what parts report, by name
    recent_scores: tuple[float, ...] = ()
    last_train: metrics.Train | None = None
    recent_steps: tuple[float, ...] = ()  # at which the games of `recent_scores` ended

    @property
    def headline_scores(self) -> tuple[float, ...]:
        """The games that the headline score is the mean of."""
        return self.recent_scores[-recent_games.counts(self.recent_steps)[-1] :] if self.recent_steps else ()

    def extended(self, rows: Sequence[metrics.Row]) -> Curves:
        games = [row for row in rows if type(row) is metrics.Episode]
        trains = [row for row in rows if type(row) is metrics.Train]
        evaluations = [row for row in rows if type(row) is metrics.Eval]
        game_steps = np.array([row.step for row in games])
        train_steps = np.array([row.step for row in trains])

        known = len(self.recent_scores)
        scores = np.array([*self.recent_scores, *(row.score for row in games)])
        steps = np.concatenate([self.recent_steps, game_steps])
        totals = np.concatenate([[0], np.cumsum(scores)])
        ends = np.arange(known, len(scores)) + 1
        starts = ends - recent_games.counts(steps)[known:]
        return Curves(
            self.games.extended(game_steps, scores[known:]),
            self.recent_mean.extended(game_steps, (totals[ends] - totals[starts]) / (ends - starts)),
            self.evaluations.extended([row.step for row in evaluations], [row.mean for row in evaluations]),
            self.loss.extended(train_steps, np.array([row.loss for row in trains], float)),
            self.average_q.extended(train_steps, np.array([row.average_q for row in trains], float)),
            self.epsilon.extended(train_steps, np.array([row.epsilon for row in trains], float)),
            {
                name: self.scalars.get(name, Series()).extended(
                    train_steps, np.array([row.scalars.get(name) for row in trains], float)
                )
                for name in dict.fromkeys([*self.scalars, *(name for row in trains for name in row.scalars)])
            },
            tuple(scores[-recent_games.MOST :].tolist()),
            trains[-1] if trains else self.last_train,
            tuple(steps[-recent_games.MOST :].tolist()),
        )
