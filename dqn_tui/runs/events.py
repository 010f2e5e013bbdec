"""A run's history as a TensorBoard event file, under the tags that Stable-Baselines3 uses."""

import contextlib
import io
import time
from collections import deque
from collections.abc import Mapping, Sequence
from statistics import fmean

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from dqn_tui.runs import files, metrics
from dqn_tui.runs.directory import Run
from dqn_tui.runs.scalars import is_measurement

_DETAIL = 1000  # `train` rows closer together than this part of the time so far are left out


class EventFile:
    """Written anew from the history whenever a trainer starts, so the two agree after any resume."""

    def __init__(self, run: Run, seconds: float) -> None:
        run.events.mkdir(exist_ok=True)
        for old in run.events.glob("events.out.tfevents.*.dqn-tui"):
            # A TensorBoard that is open gets past a file that is empty, but not past one that has gone.
            files.cut(old, 0) if old.stat().st_size else files.remove(old)
        now = time.time()
        self._run, self._name = run, f"events.out.tfevents.{now:.6f}.dqn-tui"
        (run.events / self._name).touch()
        self._origin, self._last_time, self._length = now - seconds, 0.0, 0
        self._games: deque[metrics.Episode] = deque(maxlen=100)
        self._waiting = io.BytesIO()
        self._records = RecordWriter(self._waiting)
        self._write(Event(wall_time=self._origin, file_version="brain.Event:2"))
        # Tells a TensorBoard that is already open to drop what it has read.
        self._write(Event(wall_time=self._origin, step=0, session_log=SessionLog(status=SessionLog.START)))
        self._history = metrics.Reader(run)
        self.catch_up()

    def catch_up(self) -> None:
        """Events that the disk refuses wait in memory, and never stop training."""
        with contextlib.suppress(OSError):
            self._add(self._history.new_rows())
            if waiting := self._waiting.getvalue():
                with (self._run.events / self._name).open("r+b") as file:
                    file.seek(self._length)
                    file.write(waiting)
                self._length += len(waiting)
                self._waiting.seek(0)
                self._waiting.truncate()

    def _add(self, rows: Sequence[metrics.Row]) -> None:
        for row in rows:
            if isinstance(row, metrics.Episode):
                self._games.append(row)
            elif isinstance(row, metrics.Eval):
                self._scalars(row, {"eval/mean_reward": row.mean})
            elif row.time - self._last_time >= row.time / _DETAIL:
                self._last_time, games = row.time, self._games
                self._scalars(
                    row,
                    {
                        "rollout/ep_rew_mean": fmean([game.score for game in games]) if games else None,
                        "rollout/ep_len_mean": fmean([game.length for game in games]) if games else None,
                        "rollout/exploration_rate": row.epsilon,
                        "time/fps": row.steps_per_second,
                        "train/loss": row.loss,
                        "train/n_updates": row.updates,
                        "train/average_q": row.average_q,
                    }
                    | row.scalars,
                )
            elif measured := {name: x for name, x in row.scalars.items() if is_measurement(name)}:
                self._scalars(row, measured)  # these are rare already

    def _scalars(self, row: metrics.Row, scalars: Mapping[str, float | None]) -> None:
        values = [Summary.Value(tag=tag, simple_value=x) for tag, x in scalars.items() if x is not None]
        self._write(Event(wall_time=self._origin + row.time, step=row.step, summary=Summary(value=values)))

    def _write(self, event: Event) -> None:
        self._records.write(event.SerializeToString())
