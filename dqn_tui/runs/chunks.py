"""The replay on disk: compressed chunks of consecutive rows, each written once."""

import zlib
from collections.abc import Collection, Container, Iterable, Sequence
from compression import zstd
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from dqn_tui.atari.protocol import SCREEN_SIZE
from dqn_tui.config.settings import Settings
from dqn_tui.runs import files, migration
from dqn_tui.runs.directory import FORMAT_VERSION, Run
from dqn_tui.text.errors import Damaged


class Rows(NamedTuple):
    """R rows of the replay for N games: each screen, and what led to it."""

    screens: NDArray[np.uint8]  # [R, N, 84, 84]
    actions: NDArray[np.uint8]  # [R, N], as are the rest
    rewards: NDArray[np.float32]  # the game's own
    terminals: NDArray[np.bool_]
    lengths: NDArray[np.int32]
    learning_rewards: NDArray[np.float32]


_SLOT = np.dtype(
    [
        ("screens", "u1", (SCREEN_SIZE, SCREEN_SIZE)),
        ("rewards", "<f4"),
        ("learning_rewards", "<f4"),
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
    format_version: int = FORMAT_VERSION  # a resumed run keeps the chunks that it had

    @property
    def name(self) -> str:
        return f"{self.start:012d}-{self.end:012d}.zst"


def _compress(rows: Sequence[Sequence[NDArray[Any]]]) -> bytes:
    """Game by game: consecutive screens of one game differ in few bytes."""
    slots = np.zeros((len(rows[0][0]), len(rows)), _SLOT)
    for name, column in zip(Rows._fields, zip(*rows, strict=True), strict=True):
        np.stack(column, axis=1, out=slots[name], casting="unsafe")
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


def read(folder: Path, chunk: Chunk, settings: Settings) -> Rows:
    slot = migration.slot_type(_SLOT) if chunk.format_version == 1 else _SLOT
    slots = (
        np.frombuffer(zstd.decompress(verified(folder, chunk)), slot).reshape(-1, chunk.end - chunk.start).T
    )
    fields = {name: slots[name].copy() for name in slot.names or ()}
    if chunk.format_version == 1:
        fields["learning_rewards"] = migration.learning_rewards(fields["rewards"], settings)
    return Rows(**fields)


class ChunkStore:
    """The chunks that cover the last `rows_kept` rows. Those that the disk refuses wait in memory."""

    def __init__(self, run: Run, rows_kept: int) -> None:
        self._run, self._rows_kept = run, rows_kept
        self.chunks: list[Chunk] = []
        self._dropped: list[Chunk] = []
        self._unwritten: dict[Chunk, bytes] = {}

    def resume(self, chunks: Sequence[Chunk]) -> None:
        self.chunks = [chunk for chunk in chunks if chunk.end > chunks[-1].end - self._rows_kept]

    def drop_damaged(self) -> list[Damaged]:
        """Keep the longest stretch of whole chunks, since a replay has no gaps. Gives the faults."""
        stretches: list[list[Chunk]] = [[]]
        faults = []
        for chunk in self.chunks:
            try:
                verified(self._run.replay, chunk)
                stretches[-1].append(chunk)
            except Damaged as fault:
                faults.append(fault)
                stretches.append([])
        self.chunks = max(stretches, key=lambda stretch: sum(chunk.end - chunk.start for chunk in stretch))
        return faults

    def add(self, rows: Sequence[Sequence[NDArray[Any]]]) -> None:
        """Append single rows as one chunk. Each has the fields of `Rows`, without their first axis."""
        data, start = _compress(rows), self.chunks[-1].end if self.chunks else 0
        self.chunks.append(chunk := Chunk(start, start + len(rows), zlib.crc32(data)))
        self._unwritten[chunk] = data
        while self.chunks[0].end <= chunk.end - self._rows_kept:
            self._dropped.append(self.chunks.pop(0))
            self._unwritten.pop(self._dropped[-1], None)

    def flush(self, also_keep: Collection[Container[Chunk]]) -> None:
        """Remove the chunks that have left the replay since the last call, and write the new ones."""
        self._run.replay.mkdir(exist_ok=True)
        while self._dropped:
            chunk = self._dropped.pop()
            if not any(chunk in kept for kept in also_keep):
                files.remove(self._run.replay / chunk.name)
        for chunk, data in list(self._unwritten.items()):
            with files.replacing(self._run.replay / chunk.name) as partial:
                partial.write_bytes(data)
            del self._unwritten[chunk]

    def prune(self, also_keep: Iterable[Iterable[Chunk]]) -> None:
        """Remove every other chunk in the folder."""
        keep = {chunk.name for chunks in (self.chunks, *also_keep) for chunk in chunks}
        for path in self._run.replay.glob("*.zst*"):
            if path.name not in keep:
                files.remove(path)
