"""Turning what training does into the rows of its history."""

import math
import time
from collections import deque
from collections.abc import Sequence

from dqn_tui.runs import metrics
from dqn_tui.runs.directory import Run
from dqn_tui.trainer.checkpoint import Diverged, HistoryPosition
from dqn_tui.trainer.train import Game, Training

_ROW_SECONDS = 1
_SPEED_ROWS = 10  # the speed on show is taken over this many rows
_AVERAGE_Q_SHARE = 0.01  # of training time, at most: a CPU takes 50 ms over 500 states


class History:
    def __init__(self, run: Run, training: Training, place: HistoryPosition) -> None:
        self._training = training
        self._writer = metrics.Writer(run.metrics, place.metrics_bytes)
        self.seconds, self.evaluated_step = place.seconds, place.evaluated_step
        self._scores = deque(place.recent_scores, maxlen=100)
        self._marks = deque([(training.step, self.seconds)], maxlen=_SPEED_ROWS + 1)
        self._updates = training.agent.updates
        self._average_q: float | None = None
        self._average_q_due = 0.0
        self.replay_size = int(training.agent.replay.size)
        self._events = None
        if training.settings.tensorboard:
            from dqn_tui.runs.events import EventFile

            self._events = EventFile(run, self.seconds)

    @property
    def score(self) -> float | None:
        return sum(self._scores) / len(self._scores) if self._scores else None

    @property
    def steps_per_second(self) -> float:
        (first_step, first_time), (step, seconds) = self._marks[0], self._marks[-1]
        return (step - first_step) / (seconds - first_time) if seconds > first_time else 0

    def add_round(self, games: Sequence[Game], seconds: float) -> None:
        self.seconds += seconds
        for game in games:
            self._scores.append(game.score)
            self._writer.add(metrics.Episode(*self._stamp(), game.score, game.length))
        last_step, last_time = self._marks[-1]
        warmed_up = last_step < self._training.settings.warmup_steps <= self._training.step
        if self.seconds - last_time >= _ROW_SECONDS or warmed_up:
            self._add_train_row()
        if warmed_up:
            self._marks = deque([self._marks[-1]], maxlen=_SPEED_ROWS + 1)

    def add_evaluation(self, mean: float, scores: Sequence[float]) -> None:
        self._writer.add(metrics.Eval(*self._stamp(), mean, tuple(scores)))

    def _stamp(self) -> tuple[int, float]:
        return self._training.step, round(self.seconds, 3)

    def _add_train_row(self) -> None:
        training, (last_step, last_time) = self._training, self._marks[-1]
        if training.step == last_step:
            return
        loss_sum, updates = training.agent.learner.loss_sum, training.agent.updates - self._updates
        loss = loss_sum.item() / updates if updates else None
        if loss is not None and not math.isfinite(loss):
            raise Diverged
        loss_sum.zero_()
        self._updates, self.replay_size = training.agent.updates, int(training.agent.replay.size)
        if training.held_out is not None and self.seconds >= self._average_q_due:
            start = time.perf_counter()
            self._average_q = training.agent.average_q(training.held_out)
            self._average_q_due = self.seconds + (time.perf_counter() - start) / _AVERAGE_Q_SHARE
        self._marks.append((training.step, self.seconds))
        row = metrics.Train(
            *self._stamp(),
            updates=training.agent.updates,
            loss=_short(loss),
            epsilon=round(training.settings.epsilon(training.step), 6),
            replay_size=self.replay_size,
            average_q=_short(self._average_q),
            steps_per_second=round((training.step - last_step) / (self.seconds - last_time), 1),
        )
        self._writer.add(row)

    def flush(self) -> None:
        self._writer.flush()
        if self._events:
            self._events.catch_up()

    def place(self) -> HistoryPosition:
        """Bring the file up to this very step, and say where it ends."""
        self._add_train_row()
        self.flush()
        return HistoryPosition(self._writer.length, self.seconds, tuple(self._scores), self.evaluated_step)


def _short(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.6g}")
