"""The replay on disk: compressed chunks of consecutive rows, each written once."""

import zlib
from collections.abc import Iterable, Sequence
from compression import zstd
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from dqn_tui.atari.protocol import SCREEN_SIZE
from dqn_tui.runs import files
from dqn_tui.text.errors import Damaged


class Rows(NamedTuple):
    """R rows of the replay for N games: each screen, and what led to it."""

    screens: NDArray[np.uint8]  # [R, N, 84, 84]
    actions: NDArray[np.uint8]  # [R, N], as are the rest
    rewards: NDArray[np.float32]
    terminals: NDArray[np.bool_]
    lengths: NDArray[np.int32]


_SLOT = np.dtype(
    [
        ("screens", "u1", (SCREEN_SIZE, SCREEN_SIZE)),
        ("rewards", "<f4"),
        ("lengths", "<i4"),
        ("actions", "u1"),
        ("terminals", "?"),
    ],
    align=True,
)


class Chunk(msgspec.Struct, frozen=True, array_like=True):
    """Rows `start` up to `end`, counted from the beginning of the run."""

    start: int
    end: int
    crc32: int

    @property
    def name(self) -> str:
        return f"{self.start:012d}-{self.end:012d}.zst"


def _compress(rows: Sequence[Rows]) -> bytes:
    """Game by game: consecutive screens of one game differ in few bytes."""
    slots = np.zeros((rows[0].lengths.size, len(rows)), _SLOT)
    for index, name in enumerate(Rows._fields):
        np.concatenate([row[index] for row in rows], out=slots[name].swapaxes(0, 1))
    return zstd.compress(slots.view(np.uint8).ravel().data, 1)


def verified(folder: Path, chunk: Chunk) -> bytes:
    path = folder / chunk.name
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        raise Damaged(path, "it is missing") from None
    if zlib.crc32(data) != chunk.crc32:
        raise Damaged(path, "its checksum does not match")
    return data


def read(folder: Path, chunk: Chunk) -> Rows:
    data = zstd.decompress(verified(folder, chunk))
    slots = np.frombuffer(data, _SLOT).reshape(-1, chunk.end - chunk.start).T
    return Rows(*(slots[name].copy() for name in Rows._fields))


class ChunkStore:
    """The chunks that cover the last `rows_kept` rows. Those that the disk refuses wait in memory."""

    def __init__(self, folder: Path, rows_kept: int) -> None:
        self._folder, self._rows_kept = folder, rows_kept
        self.chunks: list[Chunk] = []
        self._unwritten: dict[Chunk, bytes] = {}

    def resume(self, chunks: Sequence[Chunk]) -> None:
        self.chunks = [chunk for chunk in chunks if chunk.end > chunks[-1].end - self._rows_kept]

    def add(self, rows: Sequence[Rows]) -> None:
        """Append single rows as one chunk."""
        data, start = _compress(rows), self.chunks[-1].end if self.chunks else 0
        chunk = Chunk(start, start + len(rows), zlib.crc32(data))
        self._unwritten[chunk] = data
        self.resume([*self.chunks, chunk])
        self._unwritten = {c: data for c, data in self._unwritten.items() if c.end > self.chunks[0].start}

    def flush(self) -> None:
        for chunk, data in list(self._unwritten.items()):
            with files.replacing(self._folder / chunk.name) as partial:
                partial.write_bytes(data)
            del self._unwritten[chunk]

    def prune(self, also_keep: Iterable[Chunk]) -> None:
        keep = {chunk.name for chunk in (*self.chunks, *also_keep)}
        for path in self._folder.glob("*.zst*"):
            if path.name not in keep:
                path.unlink()
