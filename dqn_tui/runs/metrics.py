"""A run's history: `metrics.jsonl`, one row to a line."""

import mmap
import os
from itertools import pairwise
from pathlib import Path

import msgspec


class _Row(msgspec.Struct, frozen=True, tag_field="kind", gc=False, omit_defaults=True):
    step: int
    time: float  # seconds of training


class Episode(_Row, frozen=True, tag="episode"):
    score: float
    length: int


class Train(_Row, frozen=True, tag="train"):
    updates: int
    loss: float | None  # the mean since the last row
    epsilon: float | None  # None if the explorer has none
    replay_size: int
    average_q: float | None
    steps_per_second: float
    scalars: dict[str, float] = {}  # the means of what parts have reported since the last row


class Eval(_Row, frozen=True, tag="eval"):
    """Its step and time are those of its weights, so it may follow rows of later steps."""

    mean: float
    scores: tuple[float, ...]


Row = Episode | Train | Eval
_DECODER = msgspec.json.Decoder(Row)
_STRETCHES, _STRETCH_BYTES = 40, 8000


class Writer:
    """Appends whole rows after the first `length` bytes. Rows that the disk refuses wait in memory."""

    def __init__(self, path: Path, length: int) -> None:
        self._path, self._waiting = path, bytearray()
        path.touch()
        # Rows past a checkpoint describe steps that are about to be played again.
        self.length = path.read_bytes().rfind(b"\n", 0, length) + 1
        os.truncate(path, self.length)

    def add(self, row: Row) -> None:
        self._waiting += msgspec.json.encode(row) + b"\n"

    def flush(self) -> None:
        if not self._waiting:
            return
        try:
            with self._path.open("r+b") as file:
                file.seek(self.length)
                file.write(self._waiting)
        except OSError:
            os.truncate(self._path, self.length)
            raise
        self.length += len(self._waiting)
        self._waiting.clear()


class Reader:
    """Follows the file as it grows."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0

    def new_rows(self) -> list[Row]:
        try:
            with self._path.open("rb") as file:
                file.seek(self._offset)
                data = file.read()
        except FileNotFoundError:
            return []
        data = data[: data.rfind(b"\n") + 1]
        self._offset += len(data)
        return _decode(data)


def sample(path: Path) -> tuple[list[Row], Eval | None]:
    """Rows from evenly spread stretches of a history of any length, to its end; and its last evaluation."""
    with path.open("rb") as file:
        if not (size := os.fstat(file.fileno()).st_size):
            return [], None
        with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as data:

            def lines(start: int, end: int) -> bytes:
                return data[data.rfind(b"\n", 0, max(0, start)) + 1 : data.rfind(b"\n", 0, end) + 1]

            ends = [size * number // _STRETCHES for number in range(_STRETCHES + 1)]
            stretches = [lines(max(before, end - _STRETCH_BYTES), end) for before, end in pairwise(ends)]
            place = data.rfind(b'"eval"', 0, data.rfind(b"\n") + 1)
            last = _decode(lines(place, data.find(b"\n", place) + 1)) if place >= 0 else []
    return _decode(b"".join(stretches)), next((row for row in last if isinstance(row, Eval)), None)


def _decode(data: bytes) -> list[Row]:
    """Damaged lines are left out, and found by halving so that the rest still decodes in bulk."""
    try:
        return _DECODER.decode_lines(data)
    except msgspec.DecodeError, UnicodeDecodeError:
        lines = data.splitlines(keepends=True)
        half = len(lines) // 2
        return _decode(b"".join(lines[:half])) + _decode(b"".join(lines[half:])) if half else []
