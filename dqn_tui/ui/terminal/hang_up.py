"""Ending the process when its terminal has gone."""

import functools
import os
import select
import signal
import sys
import threading


def _exit_on_hang_up() -> None:
    """Textual spins for ever on a terminal that has gone, and no signal need come to say that it has."""
    poller = select.poll()
    poller.register(sys.stdin, select.POLLHUP)
    poller.poll()
    os._exit(128 + signal.SIGHUP)


@functools.cache
def watch() -> None:
    threading.Thread(target=_exit_on_hang_up, daemon=True).start()
