"""Telling viewers, the log and `status.json` how the trainer is doing."""

import contextlib
import logging
import os
import time
from typing import Any

import msgspec

from dqn_tui.errors import UserError
from dqn_tui.runs.directory import Run
from dqn_tui.runs.link import Server
from dqn_tui.runs.messages import Notice

_NOTICES_KEPT = 20
_STORE_SECONDS = 1


class Reporter:
    def __init__(self, run: Run) -> None:
        self._run, self._stored = run, 0.0
        self.server = Server(run, msgspec.structs.replace(run.stored_status(), pid=os.getpid()))

    def notify(self, text: str) -> None:
        logging.getLogger("dqn_tui").info(text)
        self.update(notices=(*self.server.status.notices, Notice(time.time(), text))[-_NOTICES_KEPT:])

    def update(self, **changes: Any) -> None:
        """Change some fields of the status. This is also the heartbeat."""
        old = self.server.status
        new = msgspec.structs.replace(old, heartbeat=time.time(), **changes)
        self.server.publish(new)
        if new.state is not old.state or time.monotonic() - self._stored >= _STORE_SECONDS:
            self._stored = time.monotonic()
            with contextlib.suppress(OSError):  # viewers on this host still have the link
                self._run.write_status(new)
            with contextlib.suppress(OSError, UserError):  # and those without it have the file
                self.server.keep_listening()
