"""The process that keeps reading every run and sweep, and reports what has changed.

Each read has a thread, so one that hangs holds up no other. A thread that waits for a lost mount may not
even be killed, which is why this is not the screen's own process.
"""

import functools
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from dqn_tui.listing import reading
from dqn_tui.listing.reading import Finding
from dqn_tui.listing.summary import READING, UNREACHABLE, Changes, Summary
from dqn_tui.runs import registry
from dqn_tui.runs.registry import Entry

PATIENCE_SECONDS = 5.0  # longer than a stalled trainer is waited for
_TURN_SECONDS = 0.01  # that a read has to itself, before the next begins beside it
_LIVE_SECONDS, _RESTING_SECONDS = 1, 4  # between two reads of one place
_UPDATE_SECONDS, _IDLE_SECONDS = 0.05, 0.5


class _Read[T]:
    """Something that is read again and again, with the last answer."""

    def __init__(self, patience: float) -> None:
        self.answer: T | None = None
        self._patience, self._began = patience, -float("inf")
        self._thread: threading.Thread | None = None

    @property
    def busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    @property
    def overdue(self) -> bool:
        return self.busy and time.monotonic() - self._began > self._patience

    @property
    def awaited(self) -> bool:
        return self.answer is None and self.busy and not self.overdue

    def renew(self, read: Callable[[], T], period_seconds: float) -> None:
        if not self.busy and time.monotonic() - self._began >= period_seconds:
            self._began = time.monotonic()
            self._thread = threading.Thread(target=lambda: setattr(self, "answer", read()), daemon=True)
            self._thread.start()
            self._thread.join(_TURN_SECONDS)


class Scanner:
    def __init__(self, patience: float = PATIENCE_SECONDS) -> None:
        self._patience = patience
        self._listed, self._nearby = _Read[list[Entry]](patience), _Read[list[Path]](patience)
        self._reads: dict[Path, _Read[Finding]] = {}
        self._told: dict[Path, Summary] = {}

    def scan(self) -> Iterator[Changes]:
        """Go round every place once, the newest first, with an update now and then and one at the end."""
        self._listed.renew(registry.entries, _RESTING_SECONDS)
        self._nearby.renew(reading.nearby, _RESTING_SECONDS)
        complete = not (self._listed.awaited or self._nearby.awaited)
        entries: dict[Path, list[Entry]] = {}
        for entry in self._listed.answer or ():
            entries.setdefault(Path(entry.path), []).append(entry)
        waiting = deque((*entries, *(self._nearby.answer or ())))
        found: dict[Path, Summary | None] = {}
        began, due_seconds = time.monotonic(), _UPDATE_SECONDS
        while waiting:
            if (path := waiting.popleft()) in found:
                continue
            finding, awaited = self._look(path, entries.get(path, []))
            found[path], complete = finding.summary, complete and not awaited
            waiting.extendleft(reversed(finding.leads))
            if (seconds := time.monotonic() - began) > due_seconds:
                yield self._update(found, complete=False)
                due_seconds = seconds + min(seconds, 1)  # soon at first, when the screen is still empty
        yield self._update(dict.fromkeys(self._told) | found if complete else found, complete)

    def _look(self, path: Path, entries: list[Entry]) -> tuple[Finding, bool]:
        """What is known of a place, and whether its first answer is still to come."""
        read = self._reads.setdefault(path, _Read(self._patience))
        alive = read.answer and read.answer.summary and read.answer.summary.alive
        read.renew(
            functools.partial(reading.read, path, entries, read.answer),
            _LIVE_SECONDS if alive else _RESTING_SECONDS,
        )
        started = entries[0].started if entries else 0
        if read.overdue:
            problem = "Its files do not answer; the disk that holds them may have gone."
            return Finding(Summary(path, UNREACHABLE, started, problem=problem)), False
        if awaited := read.awaited:
            return Finding(Summary(path, READING, started)), awaited
        return read.answer or Finding(), False

    def _update(self, found: dict[Path, Summary | None], complete: bool) -> Changes:
        changed = {path: summary for path, summary in found.items() if self._told.get(path) != summary}
        self._told = {path: summary for path, summary in (self._told | changed).items() if summary}
        return Changes(changed, complete)


def main() -> NoReturn:
    """Ends when nobody reads its updates any more."""
    scanner, connection = Scanner(), Connection(int(sys.argv[1]), readable=False)
    try:
        while True:
            for update in scanner.scan():
                connection.send(update)
            time.sleep(_IDLE_SECONDS if update.complete else _UPDATE_SECONDS)
    except BrokenPipeError:
        os._exit(0)


if __name__ == "__main__":
    main()
