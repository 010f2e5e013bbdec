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


def _needed_snapshots(run: Run) -> set[Path]:
    """One that has the only whole copy of the latest weights, or all if they may have that of the best."""
    with contextlib.suppress(UserError):
        if not run.best_weights.exists() or standing.whole_header(run.best_weights):
            return {standing.newest(run)[0]}
    return set(run.snapshots())


def _state(run: Run) -> tuple[str, bool]:
    """A word for it, and whether anything may be deleted in it."""
    if forking.is_unfinished(run):
        return UNFINISHED, True
    try:
        state = run.status().state
    except UserError:
        return "UNREADABLE", False
    return str(state), not (state.alive or run.is_locked())


def usage(run: Run, spare: bool = False) -> Usage:
    """A run that is live or cannot be read has no surplus, and nor has one to `spare`."""
    chunks, (state, idle) = _chunks(run), _state(run)
    surplus = forking.written(run) if state == UNFINISHED else [*chunks, *snapshots.surplus(run)]
    replay_bytes, others = size(chunks), (path for path in run.path.iterdir() if path != run.replay)
    total = replay_bytes + size(file for path in others for file in (path, *path.rglob("*")))
    return Usage(
        run, state, total, replay_bytes, size(run.snapshots()), surplus if idle and not spare else []
    )


def free(shown: Usage) -> int | None:
    """Delete what was shown, and give the bytes that this freed. None if the run has been started since."""
    run = shown.run
    if _state(run) != (shown.state, True):
        return None
    with run.locking() as held:
        if not held:
            return None
        if shown.state == UNFINISHED:
            freed = freed_bytes(shown.surplus)
            forking.discard(run)
            files.remove_empty(run.path)
            return freed
        needed = _needed_snapshots(run) if snapshots.surplus(run) else set()
        freed = freed_bytes(paths := [path for path in shown.surplus if path not in needed])
        for path in paths:
            files.remove(path, files.Reason.ASKED)
        files.remove_empty(run.replay)
    return freed
