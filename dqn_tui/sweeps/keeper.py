"""Keeping a live sweep's own files in step with it, through a full disk or a deletion."""

import contextlib
import os
import threading
from collections.abc import Iterator

import msgspec

from dqn_tui.runs import files, locks
from dqn_tui.sweeps.directory import Outcomes, Sweep

_PERIOD_SECONDS = 0.5


@contextlib.contextmanager
def keeping(sweep: Sweep) -> Iterator[Outcomes]:
    """Gives the sweep's outcomes, and stores them as they change. The caller holds the lock."""
    outcomes = sweep.outcomes = Outcomes()
    ended = threading.Event()

    def keep() -> None:
        while not ended.wait(_PERIOD_SECONDS):
            _restore(sweep, held)
            _store(sweep, outcomes)

    with contextlib.ExitStack() as held:
        thread = threading.Thread(target=keep, daemon=True)
        thread.start()
        try:
            yield outcomes
        finally:
            ended.set()
            thread.join()
            _store(sweep, outcomes)


def _restore(sweep: Sweep, held: contextlib.ExitStack) -> None:
    """Without its lock it would look dead, and without its plan it could not be found."""
    with contextlib.suppress(OSError):
        if sweep.lost:
            return
        if not sweep.lock.exists() and (descriptor := locks.take(sweep.lock)) is not None:
            held.callback(os.close, descriptor)
        if not sweep.exists():
            sweep.write_plan(sweep.plan())


def _store(sweep: Sweep, outcomes: Outcomes) -> None:
    data = msgspec.json.encode(outcomes)
    with contextlib.suppress(OSError):
        if sweep.lost or (sweep.outcomes_file.exists() and sweep.outcomes_file.read_bytes() == data):
            return
        with files.replacing(sweep.outcomes_file, durable=False) as partial:
            partial.write_bytes(data)
