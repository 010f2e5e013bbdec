"""The verdict on a live run. It follows the history's file, so it is the one that `doctor` gives."""

import contextlib
import logging
import math
import time

from dqn_tui.config.settings import Settings
from dqn_tui.health.evidence import Evidence
from dqn_tui.health.verdict import diagnose
from dqn_tui.runs import metrics
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State, Verdict

_PERIOD_SECONDS = 2


class Monitor:
    def __init__(self, run: Run, settings: Settings) -> None:
        self._evidence, self._history = Evidence(run, settings), metrics.Reader(run)
        self._verdict: Verdict | None = None
        self._state, self._due = State.STARTING, 0.0

    def verdict(self, state: State, diverged: bool = False) -> Verdict | None:
        """Made anew every few seconds, with each new state, and while the run stops."""
        if state is State.STOPPING or state is not self._state or time.monotonic() >= self._due:
            self._state, self._due = state, time.monotonic() + _PERIOD_SECONDS
            try:
                with contextlib.suppress(OSError):  # a disk in trouble, which the saver reports
                    self._evidence.add(self._history.new_rows())
                self._evidence.diverged = diverged
                self._verdict = diagnose(self._evidence).verdict
            except Exception:  # a fault in judging a run must not end it
                logging.getLogger("dqn_tui").exception("No verdict could be reached.")
                self._verdict, self._due = None, math.inf
        return self._verdict
