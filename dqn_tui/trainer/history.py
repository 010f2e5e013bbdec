"""Turning what training does into the rows of its history."""

import math
import time
from collections import deque
from statistics import fmean

import numpy as np

from dqn_tui.atari.emulator import Step
from dqn_tui.atari.scores import Games
from dqn_tui.devices.randomness import OwnGenerator
from dqn_tui.dqn.loop import Loop
from dqn_tui.runs import history_files, metrics, recent_games
from dqn_tui.runs.directory import Run
from dqn_tui.runs.states import HistoryPosition
from dqn_tui.trainer.measurements import Measurements
from dqn_tui.trainer.state import Diverged, WeightsCopy

_ROW_SECONDS = 1
_SPEED_ROWS = 10  # the speed on show is taken over this many rows
_AVERAGE_Q_SHARE = 0.01  # of training time, at most: a CPU takes 50 ms over 500 states


class History:
    def __init__(self, run: Run, loop: Loop, position: HistoryPosition) -> None:
        self._loop = loop
        self._writer = history_files.Writer(run, position.metrics_bytes, position.metrics_crc32)
        self.seconds, self.evaluated_step = position.seconds, position.evaluated_step
        self._scores = deque(position.recent_scores, maxlen=recent_games.MOST)
        self._score_steps = deque(position.recent_steps or [0] * len(self._scores), maxlen=recent_games.MOST)
        self._marks = deque([(loop.step, self.seconds)], maxlen=_SPEED_ROWS + 1)
        self._update_count = loop.update_count
        self._average_q: float | None = None
        self._average_q_due = 0.0
        self._average_q_seconds = deque([0.0], maxlen=2)  # so that one slow pass leaves no long gap
        self.replay_size = int(loop.agent.replay.size)
        self.measurements: Measurements | None = None  # once the games have begun
        self._events = None
        if loop.settings.tensorboard:
            from dqn_tui.runs.events import EventFile

            self._events = EventFile(run, self.seconds)

    @property
    def score(self) -> float | None:
        if not self._scores:
            return None
        return fmean(list(self._scores)[-recent_games.counts(self._score_steps)[-1] :])

    @property
    def steps_per_second(self) -> float:
        (first_step, first_time), (step, seconds) = self._marks[0], self._marks[-1]
        return (step - first_step) / (seconds - first_time) if seconds > first_time else 0

    def add_round(self, now: Step, seconds: float) -> None:
        self.seconds += seconds
        for game in np.flatnonzero(now.ended):
            self._scores.append(score := float(now.scores[game]))
            self._score_steps.append(self._loop.step)
            self._writer.add(metrics.Episode(*self._stamp(), score, int(now.lengths[game])))
        last_step, last_time = self._marks[-1]
        warmed_up = last_step < self._loop.settings.warmup_steps <= self._loop.step
        if self.seconds - last_time >= _ROW_SECONDS or warmed_up:
            self._add_train_row()
            if self.measurements:
                self.measurements.begin_if_due(self.seconds, self.replay_size)
        if warmed_up:
            self._marks = deque([self._marks[-1]], maxlen=_SPEED_ROWS + 1)

    def add_evaluation(self, copy: WeightsCopy, mean: float, games: Games, protocol: str) -> None:
        self._writer.add(
            metrics.Eval(copy.step, round(copy.seconds, 3), mean, games.scores, games.cut, protocol)
        )

    def stop_average_q(self) -> None:
        """Once the network has failed, running it again would keep the last row from being written."""
        self._average_q_due = math.inf

    def _stamp(self) -> tuple[int, float]:
        return self._loop.step, round(self.seconds, 3)

    def _add_train_row(self) -> None:
        loop, (last_step, last_time) = self._loop, self._marks[-1]
        if loop.step == last_step:
            return
        loss_sum, updates = loop.agent.loss_sum, loop.update_count - self._update_count
        loss = loss_sum.item() / updates if updates else None
        if loss is not None and not math.isfinite(loss):
            raise Diverged
        loss_sum.zero_()
        self._update_count, self.replay_size = loop.update_count, int(loop.agent.replay.size)
        if loop.agent.held_out is not None and self.seconds >= self._average_q_due:
            start = time.perf_counter()
            with OwnGenerator(loop.step):  # the clock decides when this is, so it must not disturb training
                self._average_q = loop.agent.average_q(loop.agent.held_out).item()
            self._average_q_seconds.append(time.perf_counter() - start)
            self._average_q_due = self.seconds + min(self._average_q_seconds) / _AVERAGE_Q_SHARE
        self._marks.append((loop.step, self.seconds))
        row = metrics.Train(
            *self._stamp(),
            updates=loop.update_count,
            loss=_short(loss),
            epsilon=_short(loop.agent.explorer.epsilon(loop.step)),
            replay_size=self.replay_size,
            average_q=_short(self._average_q),
            steps_per_second=round((loop.step - last_step) / max(self.seconds - last_time, 1e-9), 1),
            scalars=self._take_scalars() | self._take_measurements(),
        )
        self._writer.add(row)

    def _take_scalars(self) -> dict[str, float]:
        """The mean of what each part has reported since the last call, as `PART/NAME`."""
        means = {}
        for part in self._loop.agent.parts:
            if part.scalars:
                for name, mean in zip(
                    part.scalars, (part.scalar_sums / part.scalar_counts).tolist(), strict=True
                ):
                    if (short := _short(mean)) is not None:
                        means[f"{part.name}/{name}"] = short
                part.scalar_sums.zero_()
                part.scalar_counts.zero_()
        return means

    def _take_measurements(self) -> dict[str, float]:
        measured = self.measurements.take() if self.measurements else {}
        return {name: float(f"{value:.4g}") for name, value in measured.items() if math.isfinite(value)}

    def flush(self) -> None:
        self._writer.flush()
        if self._events:
            self._events.catch_up()

    def position(self) -> HistoryPosition:
        """Bring the file up to this very step, and say where it ends."""
        self._add_train_row()
        self.flush()
        _, seconds = self._marks[-1]  # the last row's, so that the next one follows on from it
        return HistoryPosition(
            self._writer.length,
            seconds,
            tuple(self._scores),
            self.evaluated_step,
            tuple(self._score_steps),
            self._writer.crc32,
        )


def _short(value: float | None) -> float | None:
    return None if value is None or not math.isfinite(value) else float(f"{value:.6g}")
