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
