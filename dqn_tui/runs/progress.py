"""A run's progress without the dashboard: a bar on a terminal, and plain lines anywhere else."""

import contextlib
import errno
import functools
import io
import os
import re
import sys
import time
from collections.abc import Callable

from dqn_tui.config.settings import Settings
from dqn_tui.runs.messages import State, Status, Verdict
from dqn_tui.text import streams, units

_LINE_SECONDS = 10


def summary(status: Status, settings: Settings) -> list[str]:
    """The step, and while steps are being taken, the speed and the time left."""
    parts = [f"step {units.count(status.step)} of {units.count(settings.steps)}"]
    if status.state.moving and status.steps_per_second:
        # The warm-up is many times faster than learning, so it says nothing of the whole run.
        warming = status.state is State.WARMING_UP and settings.warmup_steps < settings.steps
        steps_left = max(0, (settings.warmup_steps if warming else settings.steps) - status.step)
        left = units.duration(steps_left / status.steps_per_second)
        parts += [
            f"{status.steps_per_second:,.0f} steps/s",
            f"learns in {left}" if warming else f"{left} left",
        ]
    return parts


def write(text: str) -> None:
    """Print lines, whatever has become of the output."""
    _write_codes(streams.harmless(text))


def _write_codes(text: str) -> None:
    """Training goes on when the terminal or the pipe has gone, or the disk behind it is full."""
    try:
        os.write(sys.stdout.fileno(), text.encode(sys.stdout.encoding, "replace"))
    except io.UnsupportedOperation:  # it is no file, as in a notebook
        sys.stdout.write(text)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            _say_once(f"Cannot write the output ({error.strerror}); the work is not held up by that.\n")


@functools.cache
def _say_once(text: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, text.encode())


class Printer:
    def __init__(self, settings: Settings, intro: str, write: Callable[[str], None] = _write_codes) -> None:
        self._write = write
        self._settings, self._intro, self._terminal = settings, intro, streams.takes_codes(sys.stdout)
        self._last_notice = self._last_line = 0.0
        self._state: State | None = None
        self._gist = ""

    def show(self, status: Status) -> None:
        if status.state is self._state and not status.state.alive:
            return
        if self._state is None:
            self._write(streams.harmless(self._intro))
        erase = streams.ERASE_LINE if self._terminal else ""
        for notice in status.notices:
            if notice.time > self._last_notice:
                self._last_notice = notice.time
                self._write(f"{erase}{units.printable(notice.text)}\n")
        if status.verdict and self._is_news(status.verdict, status.state):
            more = " `dqn-tui doctor RUN` says more." if status.verdict.evidence else ""
            self._write(f"{erase}Verdict: {units.printable(str(status.verdict))}.{more}\n")
        parts = [str(status.state), *summary(status, self._settings)]
        if status.evaluation:
            parts.append(f"game {len(status.evaluation.scores)} of {status.evaluation.episodes}")
        elif status.score is not None:
            parts.append(f"score {units.score(status.score)}")
        line = " | ".join(parts)
        if self._terminal:
            self._write(erase + self._with_bar(line, status) + ("" if status.state.alive else "\n"))
        elif status.state is not self._state or time.monotonic() - self._last_line >= _LINE_SECONDS:
            self._last_line = time.monotonic()
            self._write(line + "\n")
        if status.state in (State.CRASHED, State.STALLED) and status.state is not self._state:
            self._write(f"{erase}{units.printable(status.problem)}\n")
        self._state = status.state

    def _is_news(self, verdict: Verdict, state: State) -> bool:
        """A change in its figures alone is not, until the run ends."""
        before, self._gist = self._gist, re.sub(r"-?\d\S*", "", str(verdict))
        return self._gist != before or not state.alive

    def _with_bar(self, line: str, status: Status) -> str:
        room = streams.terminal_size().columns - 1
        width = min(40, max(8, room - 76))
        done = int(width * min(1, status.step / self._settings.steps))
        return f"[{'#' * done}{'-' * (width - done)}] {line}"[:room]
