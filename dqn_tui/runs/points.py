"""A run's history as points for TensorBoard and Weights & Biases, under Stable-Baselines3's names."""

from collections import deque
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import NamedTuple

from dqn_tui.runs import metrics
from dqn_tui.runs.directory import Run
from dqn_tui.runs.scalars import is_measurement

_DETAIL = 1000  # `train` rows closer together than this part of the time so far are left out


class Point(NamedTuple):
    row: metrics.Train | metrics.Eval
    scalars: dict[str, float]


class Points:
    """Follows a run's history from its start."""

    def __init__(self, run: Run) -> None:
        self._history, self._last_time = metrics.Reader(run), 0.0
        self._games: deque[metrics.Episode] = deque(maxlen=100)

    def new(self) -> Iterator[Point]:
        for row in self._history.new_rows():
            if isinstance(row, metrics.Episode):
                self._games.append(row)
            elif scalars := {name: x for name, x in self._scalars(row).items() if x is not None}:
                yield Point(row, scalars)

    def _scalars(self, row: metrics.Train | metrics.Eval) -> Mapping[str, float | None]:
        if isinstance(row, metrics.Eval):
            return {"eval/mean_reward": row.mean}
        if row.time - self._last_time < row.time / _DETAIL:
            return {name: x for name, x in row.scalars.items() if is_measurement(name)}  # rare already
        self._last_time, games = row.time, self._games
        return {
            "rollout/ep_rew_mean": fmean([game.score for game in games]) if games else None,
            "rollout/ep_len_mean": fmean([game.length for game in games]) if games else None,
            "rollout/exploration_rate": row.epsilon,
            "time/fps": row.steps_per_second,
            "train/loss": row.loss,
            "train/n_updates": row.updates,
            "train/average_q": row.average_q,
            **row.scalars,
        }
