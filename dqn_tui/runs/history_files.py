"""Writing a run's history. It is kept twice, so that the loss of either file costs nothing."""

import contextlib
import zlib
from pathlib import Path

import msgspec

from dqn_tui.runs import files
from dqn_tui.runs.directory import Run
from dqn_tui.runs.files import Reason
from dqn_tui.runs.metrics import Row


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _whole_rows(data: bytes, length: int | None = None) -> bytes:
    return data[: data.rfind(b"\n", 0, length) + 1]


class Writer:
    """Appends whole rows after the first `length` bytes. Rows that the disk refuses wait in memory."""

    def __init__(self, run: Run, length: int = 0, crc32: int | None = None) -> None:
        self._run, self._waiting = run, bytearray()
        own, copy = _content(run.metrics), _content(run.metrics_copy)
        # Rows past a checkpoint describe steps that are about to be played again.
        heads = [_whole_rows(data, length) for data in (own, copy)]
        head = next((head for head in heads if zlib.crc32(head) == crc32), max(heads, key=len))
        if not (run.metrics.exists() and own.startswith(head)):
            self._write(run.metrics, copy if copy.startswith(head) else head)
        files.cut(run.metrics, len(head))
        if copy != head:
            self._write(run.metrics_copy, head, Reason.COPIED if own.startswith(copy) else None)
        self.length, self.crc32 = len(head), zlib.crc32(head)

    def add(self, row: Row) -> None:
        self._waiting += msgspec.json.encode(row) + b"\n"

    def flush(self) -> None:
        paths = self._mended()
        if not self._waiting:
            return
        try:
            for path in paths:
                with files.naming(path), path.open("r+b") as file:
                    file.seek(self.length)
                    file.write(self._waiting)
        except OSError:
            for path in paths:
                with contextlib.suppress(OSError):
                    files.cut(path, self.length, Reason.COPIED)
            raise
        self.length, self.crc32 = self.length + len(self._waiting), zlib.crc32(self._waiting, self.crc32)
        self._waiting.clear()

    def _mended(self) -> tuple[Path, Path]:
        """Both files. One that was deleted or changed in length is made again from the other."""
        paths = (self._run.metrics, self._run.metrics_copy)
        sizes = range(self.length, self.length + len(self._waiting) + 1)  # a failed write may leave a part
        whole = [path for path in paths if path.exists() and path.stat().st_size in sizes]
        if len(whole) < len(paths):
            data = _whole_rows(max(map(_content, whole or paths), key=len), self.length)
            for path in paths:
                if path not in whole:
                    self._write(path, data)
            self.length, self.crc32 = len(data), zlib.crc32(data)
        return paths

    @staticmethod
    def _write(path: Path, data: bytes, reason: Reason | None = None) -> None:
        with files.replacing(path, reason) as partial:
            partial.write_bytes(data)
