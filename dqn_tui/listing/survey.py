"""The summaries of every run and sweep, kept fresh by a scanner. Nothing here touches a run's files."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Mapping
from multiprocessing.connection import Connection
from pathlib import Path

from dqn_tui.config.processes import Process
from dqn_tui.listing.summary import Changes, Summary

ENDED = "The process that reads the runs has ended"
_SILENCE_SECONDS = 30  # after which a scanner is taken to be stuck


class Survey:
    """Its attributes are replaced whole and never changed, so a screen reads them without a lock."""

    def __init__(self) -> None:
        self.summaries: Mapping[Path, Summary] = {}
        self.complete = threading.Event()  # every place has answered, or has had its time
        self.ended = False  # the scanner has died or is stuck, so the summaries are no longer fresh
        self._scanner: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """What an earlier scanner found stays until this one has gone round."""
        ours, theirs = os.pipe()
        nowhere = subprocess.DEVNULL  # a scanner that cannot end must not hold a pipeline or a login open
        self._scanner = subprocess.Popen(
            Process.SCANNER.command(str(theirs)),
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            pass_fds=[theirs],
            start_new_session=True,
        )
        os.close(theirs)
        self.ended = False
        threading.Thread(target=self._follow, args=(ours, self._scanner), daemon=True).start()

    def close(self) -> None:
        scanner, self._scanner = self._scanner, None
        if scanner:
            scanner.kill()

    def _follow(self, descriptor: int, scanner: subprocess.Popen[bytes]) -> None:
        fresh: dict[Path, Summary | None] = {}
        earlier = dict(self.summaries)
        with Connection(descriptor, writable=False) as connection, contextlib.suppress(EOFError, OSError):
            while connection.poll(_SILENCE_SECONDS) and scanner is self._scanner:
                update: Changes = connection.recv()
                if update.changed or (earlier and update.complete):
                    fresh |= update.changed
                    earlier = {} if update.complete else earlier
                    self.summaries = {path: found for path, found in (earlier | fresh).items() if found}
                if update.complete:
                    self.complete.set()
        if scanner is self._scanner:
            self.ended = True
            self.complete.set()
        scanner.wait()
