"""A run's history as a TensorBoard event file, under the tags that Stable-Baselines3 uses."""

import contextlib
import io
import time

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from dqn_tui.runs import files
from dqn_tui.runs.directory import Run
from dqn_tui.runs.points import Points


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
        self._origin, self._length = now - seconds, 0
        self._waiting = io.BytesIO()
        self._records = RecordWriter(self._waiting)
        self._write(Event(wall_time=self._origin, file_version="brain.Event:2"))
        # Tells a TensorBoard that is already open to drop what it has read.
        self._write(Event(wall_time=self._origin, step=0, session_log=SessionLog(status=SessionLog.START)))
        self._points = Points(run)
        self.catch_up()

    def catch_up(self) -> None:
        """Events that the disk refuses wait in memory, and never stop training."""
        with contextlib.suppress(OSError):
            for row, scalars in self._points.new():
                summary = Summary(
                    value=[Summary.Value(tag=tag, simple_value=x) for tag, x in scalars.items()]
                )
                self._write(Event(wall_time=self._origin + row.time, step=row.step, summary=summary))
            if waiting := self._waiting.getvalue():
                with (self._run.events / self._name).open("r+b") as file:
                    file.seek(self._length)
                    file.write(waiting)
                self._length += len(waiting)
                self._waiting.seek(0)
                self._waiting.truncate()

    def _write(self, event: Event) -> None:
        self._records.write(event.SerializeToString())
