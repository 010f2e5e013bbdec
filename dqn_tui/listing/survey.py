"""The summaries of every run and sweep, kept fresh by a scanner. Nothing here touches a run's files."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Iterator, Mapping
from multiprocessing.connection import Connection
from pathlib import Path

from dqn_tui.config.processes import Process
from dqn_tui.listing.summary import Summary, Update

ENDED = "The process that reads the runs has ended"
_SILENCE_SECONDS = 30  # after which a scanner is taken to be stuck


class Survey:
    """Its attributes are replaced whole and never changed, so a screen reads them without a lock."""

    def __init__(self) -> None:
        self.summaries: Mapping[Path, Summary] = {}
        self.complete = threading.Event()  # every place has answered, or has had its time
        self.ended = False  # the scanner has died or is stuck, so the summaries are no longer fresh

    @contextlib.contextmanager
    def scanning(self) -> Iterator[None]:
        """What an earlier scanner found stays until this one has gone round."""
        ours, theirs = os.pipe()
        nowhere = subprocess.DEVNULL  # a scanner that cannot end must not hold a pipeline or a login open
        scanner = subprocess.Popen(
            Process.SCANNER.command(str(theirs)),
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            pass_fds=[theirs],
            start_new_session=True,
        )
        os.close(theirs)
        self.ended, dismissed = False, threading.Event()
        threading.Thread(target=self._follow, args=(ours, scanner, dismissed), daemon=True).start()
        try:
            yield
        finally:
            dismissed.set()
            scanner.kill()

    def _follow(self, descriptor: int, scanner: subprocess.Popen[bytes], dismissed: threading.Event) -> None:
        fresh: dict[Path, Summary | None] = {}
        earlier = dict(self.summaries)
        with Connection(descriptor, writable=False) as connection, contextlib.suppress(EOFError, OSError):
            while connection.poll(_SILENCE_SECONDS) and not dismissed.is_set():
                update: Update = connection.recv()
                if update.changed or (earlier and update.complete):
                    fresh |= update.changed
                    earlier = {} if update.complete else earlier
                    self.summaries = {path: found for path, found in (earlier | fresh).items() if found}
                if update.complete:
                    self.complete.set()
        if not dismissed.is_set():
            self.ended = True
            self.complete.set()
        scanner.wait()
