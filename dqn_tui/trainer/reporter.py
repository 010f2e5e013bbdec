"""Telling viewers, the log and `status.json` how the trainer is doing."""

import contextlib
import logging
import os
import time
from typing import Any

import msgspec

from dqn_tui.runs.directory import Run
from dqn_tui.runs.link import Server
from dqn_tui.runs.messages import Notice, State
from dqn_tui.text.errors import UserError

_NOTICES_KEPT = 20
_STORE_SECONDS = 1
_MISSING_SECONDS = 60  # a network file system may come back


class Reporter:
    def __init__(self, run: Run) -> None:
        self._run, self._stored = run, 0.0
        self._lock_inode, self._lock_seen, self._evicted = run.lock.stat().st_ino, time.monotonic(), False
        self.server = Server(run, msgspec.structs.replace(run.stored_status(), pid=os.getpid()))

    def check_directory(self) -> None:
        """End the run if its directory has gone. By now, that path may be another trainer's."""
        try:
            self._evicted = self._run.lock.stat().st_ino != self._lock_inode
            self._lock_seen = time.monotonic()
        except FileNotFoundError:
            self._evicted = time.monotonic() - self._lock_seen > _MISSING_SECONDS
        except OSError:
            return  # a disk in trouble, which the saver reports
        if self._evicted:
            raise UserError(f"{self._run} was removed or moved, so its trainer ended without saving.")

    def notify(self, text: str) -> None:
        logging.getLogger("dqn_tui").info(text)
        self.update(notices=(*self.server.status.notices, Notice(time.time(), text))[-_NOTICES_KEPT:])

    def update(self, **changes: Any) -> None:
        """Change some fields of the status. This is also the heartbeat."""
        old = self.server.status
        new = msgspec.structs.replace(old, heartbeat=time.time(), **changes)
        self.server.publish(new)
        due = new.state is not old.state or time.monotonic() - self._stored >= _STORE_SECONDS
        if due and not self._evicted:
            self._stored = time.monotonic()
            with contextlib.suppress(OSError):  # viewers on this host still have the link
                self._run.write_status(new)
            with contextlib.suppress(OSError, UserError):  # and those without it have the file
                self.server.keep_listening()

    def close(self, state: State, problem: str) -> None:
        self.update(state=state, problem=problem, evaluation=None)
        if not self._evicted:
            self.server.close()
