"""What runs take on disk, and freeing what they can do without: replays, and most of their snapshots.

Each file goes by itself, and no state depends on one, so a kill at any moment leaves every run whole.
"""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from dqn_tui.runs import files, forking, snapshots, standing
from dqn_tui.runs.directory import Run
from dqn_tui.text.errors import UserError

UNFINISHED = "KILLED FORK"


class Usage(NamedTuple):
    run: Run
    state: str
    total_bytes: int
    replay_bytes: int
    snapshot_bytes: int
    surplus: list[Path]  # what can go, in the order in which it should


def _stats(paths: Iterable[Path]) -> list[os.stat_result]:
    """A live run's files come and go."""
    found = []
    for path in paths:
        with contextlib.suppress(OSError):
            found.append(path.lstat())
    return found


def size(paths: Iterable[Path]) -> int:
    return sum(stat.st_size for stat in _stats(paths))


def freed_bytes(paths: Iterable[Path]) -> int:
    """A file that a fork shares frees nothing until its last name goes."""
    stats = _stats(paths)
    names = Counter((stat.st_dev, stat.st_ino) for stat in stats)
    last = {key: stat.st_size for stat in stats if names[key := (stat.st_dev, stat.st_ino)] >= stat.st_nlink}
    return sum(last.values())


def _chunks(run: Run) -> list[Path]:
    """Oldest first, so that what a kill leaves is a replay without gaps."""
    return sorted(run.replay.glob("[0-9]*-[0-9]*.zst*"))


def _surplus_snapshots(run: Run) -> list[Path]:
    """Never one that has the only whole copy of the latest weights, or may have that of the best."""
    if not (surplus := snapshots.surplus(run)):
        return []
    with contextlib.suppress(UserError):
        latest = standing.newest(run)[0]
        if not run.best_weights.exists() or standing.whole_header(run.best_weights):
            return [path for path in surplus if path != latest]
    return []


def usage(run: Run, spare: bool = False) -> Usage:
    """A run that is live or cannot be read has no surplus, and nor has one to `spare`."""
    everything = [Path(folder, name) for folder, _, names in os.walk(run.path) for name in names]
    chunks = _chunks(run)
    if forking.is_unfinished(run):
        state, surplus = UNFINISHED, forking.written(run)
    else:
        try:
            status = run.status()
            state, spare = str(status.state), spare or status.state.alive or run.is_locked()
        except UserError:
            state, spare = "UNREADABLE", True
        surplus = [] if spare else [*chunks, *_surplus_snapshots(run)]
    return Usage(run, state, size({*everything, *chunks}), size(chunks), size(run.snapshots()), surplus)


def free(shown: Usage) -> int | None:
    """Delete what was shown, and give the bytes that this freed. None if the run has been started since."""
    run = shown.run
    now, agreed = usage(run), set(shown.surplus)
    with run.locking() as held:
        if not held or now.state != shown.state:
            return None
        paths = [path for path in now.surplus if path in agreed]
        freed = freed_bytes(paths)
        if shown.state == UNFINISHED:
            forking.discard(run)
            files.remove_empty(run.path)
            return freed
        for path in paths:
            files.remove(path, files.Reason.ASKED)
        files.remove_empty(run.replay)
    return freed
