"""Telling viewers, the log and `status.json` how the trainer is doing."""

import contextlib
import logging
import os
import threading
import time
from pathlib import Path
from typing import Any, TextIO

import msgspec

from dqn_tui.config.settings import Settings
from dqn_tui.runs import locks
from dqn_tui.runs.directory import Run
from dqn_tui.runs.link import Server
from dqn_tui.runs.messages import Notice, State
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

_NOTICES_KEPT = 20
_STORE_SECONDS = 1
_MISSING_SECONDS = 60  # a network file system may come back


def _inode(path: Path) -> int | None:
    return path.stat().st_ino if path.exists() else None


class Reporter:
    def __init__(self, run: Run, log: TextIO) -> None:
        run.follow()
        self._run, self._log, self._stored = run, log, 0.0
        self._lock_inode, self._seen, self._evicted = _inode(run.lock), time.monotonic(), False
        self._new_lock: int | None = None
        self._updating = threading.Lock()  # the mirror's notices come from a thread
        self.server = Server(run, msgspec.structs.replace(run.stored_status(), pid=os.getpid()))

    def check_directory(self, settings: Settings) -> None:
        """Make again what was deleted from it. End the run if it has gone, or has another trainer."""
        run = self._run
        with contextlib.suppress(OSError):  # a disk in trouble, which the saver reports
            if run.lost:
                self._evicted = run.path.exists() or time.monotonic() - self._seen > _MISSING_SECONDS
            else:
                self._seen = time.monotonic()
                self._mend(settings)
        if self._evicted:
            raise UserError(
                f"{run} was deleted or given to another trainer, so this one ended without saving."
            )

    def _mend(self, settings: Settings) -> None:
        run = self._run
        # Two looks, since the directory may be renamed during one.
        if not any(self._lock_inode and _inode(run.lock) == self._lock_inode for _ in range(2)):
            self._release_new_lock()
            self._new_lock = locks.take(run.lock)
            self._lock_inode, self._evicted = _inode(run.lock), self._new_lock is None
        if not run.log.exists():
            with run.log.open("a") as new:
                os.dup2(new.fileno(), self._log.fileno())
        if not run.config.exists():
            run.write_settings(settings)

    def _release_new_lock(self) -> None:
        if self._new_lock is not None:
            os.close(self._new_lock)
            self._new_lock = None

    def notify(self, text: str) -> None:
        logging.getLogger("dqn_tui").info(text)
        notice = Notice(time.time(), units.printable(text))
        self.update(notices=(*self.server.status.notices, notice)[-_NOTICES_KEPT:])

    def update(self, **changes: Any) -> None:
        """Change some fields of the status. This is also the heartbeat."""
        with self._updating:
            self._update(changes)

    def _update(self, changes: dict[str, Any]) -> None:
        old = self.server.status
        if "problem" in changes:  # which may name a file that is not UTF-8
            changes["problem"] = units.printable(changes["problem"])
        new = msgspec.structs.replace(old, heartbeat=time.time(), **changes)
        self.server.publish(new)
        due = new.state is not old.state or time.monotonic() - self._stored >= _STORE_SECONDS
        if due and not self._evicted and not self._run.lost:
            self._stored = time.monotonic()
            with contextlib.suppress(OSError):  # viewers on this host still have the link
                self._run.write_status(new)
            with contextlib.suppress(OSError, UserError):  # and those without it have the file
                self.server.keep_listening()

    def close(self, state: State, problem: str) -> None:
        self.update(state=state, problem=problem, evaluation=None)
        if not self._evicted or self._run.lost:  # or the socket is now the other trainer's
            self.server.close()
        self._release_new_lock()
