"""Locks that last exactly as long as the process that holds them, or one that it hands them to."""

import contextlib
import fcntl
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path


def take(path: Path) -> int | None:
    """The descriptor that holds it, or None if another process does."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    for _ in range(20):  # viewers hold it for an instant when they check it
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        time.sleep(0.05)
    os.close(descriptor)
    return None


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def hand_over(descriptor: int, command: Sequence[str], log: Path) -> subprocess.Popen[bytes]:
    """Start a process that holds the lock. It has no terminal, writes to `log`, and outlives us."""
    with log.open("ab") as file:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            pass_fds=[descriptor],
            start_new_session=True,
        )
