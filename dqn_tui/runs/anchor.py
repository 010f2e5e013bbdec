"""Keeping hold of a directory, so that it is still found after it or a parent has been renamed."""

import contextlib
import os
import weakref
from pathlib import Path


class Anchor:
    def __init__(self, path: Path) -> None:
        self._path, self._descriptor = path, os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        self._identity = os.fstat(self._descriptor)
        weakref.finalize(self, os.close, self._descriptor)

    def _is_at(self, path: Path) -> bool:
        with contextlib.suppress(OSError):
            return os.path.samestat(path.stat(), self._identity)
        return False

    @property
    def path(self) -> Path:
        """Where it is now, or where it last was if it has been deleted."""
        if not self._is_at(self._path):
            with contextlib.suppress(OSError):
                if self._is_at(moved := Path(f"/proc/self/fd/{self._descriptor}").readlink()):
                    self._path = moved
        return self._path

    @property
    def lost(self) -> bool:
        path = self.path
        return not self._is_at(path) and self.path == path  # or it was renamed between the two looks


class Directory:
    """A run's or a sweep's. Its files are declared with `Inside`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._anchor: Anchor | None = None

    def __str__(self) -> str:
        return str(self.path)

    @property
    def path(self) -> Path:
        return self._anchor.path if self._anchor else self._path

    def follow(self) -> None:
        """From now on, go with the directory if it is renamed."""
        with contextlib.suppress(OSError):
            self._anchor = self._anchor or Anchor(self._path)

    @property
    def lost(self) -> bool:
        """Whether the directory that was being followed has been deleted."""
        return bool(self._anchor and self._anchor.lost)


class Inside:
    """A path in a `Directory`, wherever that is now."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, directory: Directory, _: type) -> Path:
        return directory.path / self._name
