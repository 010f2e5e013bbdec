"""The list of every run and sweep that this account has started, wherever it is.

Each entry is a file of its own, so any number of hosts can add to the list at once. It only says where to
look. No run depends on it, so a list that cannot be written is no fault.
"""

import contextlib
import hashlib
import itertools
import json
import os
import socket
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from dqn_tui.config import account
from dqn_tui.runs import files
from dqn_tui.runs.directory import Run

SWEEP_PLAN = "sweep.json"


class Entry(msgspec.Struct, frozen=True):
    path: str  # absolute, and through no link
    inode: int  # of the directory, which keeps it when it is moved
    host: str
    started: float


def is_sweep(path: Path) -> bool:
    return os.path.isfile(path / SWEEP_PLAN)  # noqa: PTH113


def is_run_or_sweep(path: Path) -> bool:
    return is_sweep(path) or Run(path).exists()


def _folder() -> Path:
    return account.state_folder() / "runs"


def _file(entry: Entry) -> Path:
    """A run that was moved keeps its entry, even if another then takes its path."""
    return _folder() / f"{hashlib.sha256(os.fsencode(entry.path)).hexdigest()[:24]}-{entry.inode}.json"


def _entry(path: Path, started: float = 0) -> Entry:
    return Entry(str(path.resolve()), path.stat().st_ino, socket.gethostname(), started or time.time())


def _has(path: Path) -> bool:
    return _file(_entry(path)).exists()


def add(path: Path, started: float = 0) -> None:
    """A sweep's entry stands for all its runs."""
    with contextlib.suppress(OSError):
        above = path.resolve().parent
        entry = _entry(above if is_sweep(above) else path, started)
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with files.replacing(_file(entry), durable=False) as partial:
            partial.write_text(json.dumps(msgspec.structs.asdict(entry)))  # msgspec takes only UTF-8 names


def adopt(path: Path) -> None:
    """Add one that the user has come upon, if it is theirs: it may be older than the list, or have moved."""
    with contextlib.suppress(OSError):
        if (found := path.stat()).st_uid == os.getuid() and not _has(path):
            add(path, found.st_mtime)


def entries() -> list[Entry]:
    """The newest first. Reads no run's directory."""
    found = []
    for file in _folder().glob("*.json"):
        with contextlib.suppress(OSError, ValueError, TypeError):
            stored = Entry(**json.loads(file.read_bytes()))
            msgspec.convert((stored.inode, stored.started), tuple[int, float])
            if Path(stored.path).is_absolute():
                found.append(stored)
    return sorted(found, key=lambda entry: -entry.started)


def _remove(entry: Entry) -> None:
    with contextlib.suppress(OSError):
        files.remove(_file(entry))


def withdraw(path: Path) -> None:
    """Undo `add`, for a run that never began."""
    with contextlib.suppress(OSError):
        _remove(_entry(path))


def forget(path: Path) -> None:
    """Take an absolute path off the list. What is at that path is not touched."""
    for entry in entries():
        if Path(entry.path) == path:
            _remove(entry)


def _inode(path: Path) -> int | None:
    with contextlib.suppress(OSError):
        return path.stat().st_ino
    return None


def _likely_places(path: Path) -> Iterator[Path]:
    """Where it is if it was renamed, or put in a folder nearby, or if a folder above it was renamed."""
    gone = [folder for folder in path.parents if not os.path.lexists(folder)]
    yield from path.parent.glob("*")
    for folder in dict.fromkeys((*gone[-1:], path.parent)):
        yield from (other / path.relative_to(folder) for other in folder.parent.glob("*"))
    yield from (other / path.name for other in path.parent.glob("*"))


def follow(entry: Entry) -> Path:
    """Where its directory is now, or else where it last was. The list is put right."""
    path = Path(entry.path)
    if _inode(path) == entry.inode:
        return path
    moved = (place for place in _likely_places(path) if _inode(place) == entry.inode)
    for place in itertools.chain(moved, [path]):  # last, as after a restore from a backup
        if is_run_or_sweep(place):
            if not _has(place):  # a new run may have been given the inode of one that was deleted
                add(place, entry.started)
            _remove(entry)
            return place.resolve()
    return path
