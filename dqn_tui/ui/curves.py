"""A run's history, boiled down to what the charts draw."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dqn_tui.render.series import Series
from dqn_tui.runs import metrics

RECENT_GAMES = 100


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

    def extended(self, rows: Sequence[metrics.Row]) -> Curves:
        games = [row for row in rows if type(row) is metrics.Episode]
        trains = [row for row in rows if type(row) is metrics.Train]
        evaluations = [row for row in rows if type(row) is metrics.Eval]
        game_steps = np.array([row.step for row in games])
        train_steps = np.array([row.step for row in trains])

        known = len(self.recent_scores)
        scores = np.array([*self.recent_scores, *(row.score for row in games)])
        totals = np.concatenate([[0], np.cumsum(scores)])
        ends = np.arange(known, len(scores)) + 1
        starts = np.maximum(0, ends - RECENT_GAMES)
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
            tuple(scores[-RECENT_GAMES:].tolist()),
            trains[-1] if trains else self.last_train,
        )
