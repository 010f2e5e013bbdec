"""Writing a file so that a kill or a power cut leaves the old one or the new one, never a part."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from dqn_tui.config.plugins import Plugin

PARTIAL = ".partial"


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Gives a path to write to, which becomes `path` when the block ends without an error."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        yield partial
        if durable:
            sync(partial)
        partial.replace(path)
        if durable:
            sync(path.parent)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)


def store_plugins(plugins: Iterable[Plugin], folder: Path) -> None:
    for plugin in plugins:
        folder.mkdir(exist_ok=True)
        with replacing(folder / plugin.name) as partial:
            partial.write_bytes(plugin.source)
