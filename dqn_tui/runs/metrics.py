"""A run's history: `metrics.jsonl`, one row to a line."""

import contextlib
import mmap
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

import msgspec

from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State, Status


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
    # The means of what parts have reported since the last row, and in some rows, those of scalars.py.
    scalars: dict[str, float] = {}


class Eval(_Row, frozen=True, tag="eval"):
    """Its step and time are those of its weights, so it may follow rows of later steps."""

    mean: float
    scores: tuple[float, ...]
    cut: int | None = None  # games that reached the frame limit; format 1 has neither this nor the protocol
    protocol: str | None = None


Row = Episode | Train | Eval
_DECODER = msgspec.json.Decoder(Row)
_STRETCHES, _STRETCH_BYTES = 40, 8000
_TAIL_BYTES = 30_000  # a minute of rows, or more


def era(status: Status) -> object:
    """When this changes, read the history anew: a trainer that starts takes it back to its checkpoint."""
    return status.started, status.state is State.STARTING


class Reader:
    """Follows a run's history as it grows."""

    def __init__(self, run: Run) -> None:
        self._run, self._offset = run, 0
        self.behind = False  # whether the last read stopped at its limit

    def new_rows(self, about_bytes: int = -1) -> list[Row]:
        self.behind = False
        try:
            with self._run.history.open("rb") as file:
                file.seek(self._offset)
                data = file.read(about_bytes) + file.readline()
        except FileNotFoundError:
            return []
        self.behind = 0 < about_bytes < len(data)
        data = data[: data.rfind(b"\n") + 1]
        self._offset += len(data)
        return _decode(data)


@contextlib.contextmanager
def _mapped(path: Path) -> Iterator[bytes | mmap.mmap]:
    if not path.exists() or not path.stat().st_size:
        yield b""
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def _lines(data: bytes | mmap.mmap, start: int, end: int) -> bytes:
    """From the line that has `start` to the last that ends before `end`."""
    return data[data.rfind(b"\n", 0, max(0, start)) + 1 : data.rfind(b"\n", 0, end) + 1]


def _newest[R: Row](path: Path, kind: type[R]) -> Iterator[R]:
    """Newest first, without decoding the other rows."""
    with _mapped(path) as data:
        place, tag = len(data), msgspec.json.encode(kind.__struct_config__.tag)
        while (place := data.rfind(tag, 0, place)) >= 0:
            rows = _decode(_lines(data, place, data.find(b"\n", place) + 1))
            yield from (row for row in rows if isinstance(row, kind))


def evaluations(path: Path) -> Iterator[Eval]:
    """Newest first."""
    return _newest(path, Eval)


def sample(path: Path) -> list[Row]:
    """Rows from evenly spread stretches of a history of any length, to its end."""
    with _mapped(path) as data:
        ends = [len(data) * number // _STRETCHES for number in range(_STRETCHES + 1)]
        stretches = [_lines(data, max(before, end - _STRETCH_BYTES), end) for before, end in pairwise(ends)]
    return _decode(b"".join(stretches))


def outline(path: Path, games: int) -> list[Row]:
    """A `sample`, with none missing of the last `games` games, the last evaluation, or the last minute."""
    with _mapped(path) as data:
        tail = _decode(_lines(data, len(data) - _TAIL_BYTES, len(data)))
    ends: dict[type[Row], Sequence[Row]] = {
        Episode: [*islice(_newest(path, Episode), games)][::-1],
        Train: [row for row in tail if type(row) is Train],
        Eval: [*islice(evaluations(path), 1)],
    }
    earlier = [row for row in sample(path) if not (end := ends[type(row)]) or row.step < end[0].step]
    return [*earlier, *(row for end in ends.values() for row in end)]


def _decode(data: bytes) -> list[Row]:
    """Damaged lines are left out, and found by halving so that the rest still decodes in bulk."""
    try:
        return _DECODER.decode_lines(data)
    except msgspec.DecodeError, UnicodeDecodeError:
        lines = data.splitlines(keepends=True)
        half = len(lines) // 2
        return _decode(b"".join(lines[:half])) + _decode(b"".join(lines[half:])) if half else []
