"""Every deletion and overwrite of a file, and the rule that none destroys weights or history.

A file of weights or history that is about to go is first copied to `set-aside/`, unless the caller gives a
`Reason` why nothing is lost. A kill or a power cut leaves the old file or the new one, never a part.
"""

import contextlib
import enum
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from dqn_tui.config.plugins import Plugin

PARTIAL = ".partial"
CHECKPOINTS, SET_ASIDE = "checkpoints", "set-aside"
_WORK = (".safetensors", ".ckpt", ".damaged", ".jsonl")


class Reason(enum.Enum):
    ASKED = "the user asked for it"
    SUPERSEDED = "the run has later or better weights in their place"
    COPIED = "the same content is held elsewhere"
    UNTRAINED = "the run never began"


def _protected(path: Path, reason: Reason | None) -> bool:
    return reason is None and path.suffix in _WORK and path.is_file()


def _set_aside_for(path: Path) -> Path:
    return (path.parent.parent if path.parent.name == CHECKPOINTS else path.parent) / SET_ASIDE


def keep(data: bytes, target: Path) -> None:
    """Write a file that is set aside. A name that is taken gets a number."""
    target.parent.mkdir(parents=True, exist_ok=True)
    free, number = target, 1
    while free.exists():
        if free.read_bytes().startswith(data):  # the same file, or the history before a resume cut it
            return
        number += 1
        free = target.with_stem(f"{target.stem}-{number}")
    with replacing(free) as partial:
        partial.write_bytes(data)


def move(path: Path, target: Path, reason: Reason | None = None) -> None:
    if _protected(target, reason):
        keep(target.read_bytes(), _set_aside_for(target) / target.name)
    path.replace(target)


def remove(path: Path, reason: Reason | None = None) -> None:
    if _protected(path, reason):
        keep(path.read_bytes(), _set_aside_for(path) / path.name)
    path.unlink(missing_ok=True)


def cut(path: Path, length: int, reason: Reason | None = None) -> None:
    """Shorten a file to its first `length` bytes."""
    if _protected(path, reason) and (tail := path.read_bytes()[length:]):
        keep(tail, _set_aside_for(path) / f"{path.stem}-tail{path.suffix}")
    os.truncate(path, length)


def remove_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """The error of a failed write does not say which file it was for."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


@contextlib.contextmanager
def replacing(path: Path, reason: Reason | None = None, *, durable: bool = True) -> Iterator[Path]:
    """Gives a path to write to, which becomes `path` when the block ends without an error."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with naming(path):
            yield partial
            if durable:
                sync(partial)
            move(partial, path, reason)
            if durable:
                sync(path.parent)
    finally:
        with contextlib.suppress(OSError):
            remove(partial)


def write_json(path: Path, record: msgspec.Struct) -> None:
    with replacing(path) as partial:
        partial.write_bytes(msgspec.json.encode(record))


def read_json[T](path: Path, kind: type[T]) -> T | None:
    """None if the file is missing or damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except OSError, msgspec.DecodeError, UnicodeDecodeError:
        return None


def share(path: Path, target: Path) -> None:
    """Give a file that is never changed in place a second name, or copy it where that cannot be done."""
    try:
        target.hardlink_to(path.resolve())
    except OSError:
        with replacing(target) as partial:
            shutil.copyfile(path, partial)


def store_plugins(plugins: Iterable[Plugin], folder: Path) -> None:
    for plugin in plugins:
        folder.mkdir(exist_ok=True)
        with replacing(folder / plugin.name) as partial:
            partial.write_bytes(plugin.source)
