"""A state file: all that a resume needs, but for the replay's rows and the history, which it names."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dqn_tui.config.settings import Settings
from dqn_tui.runs import migration, tensorfile, weights
from dqn_tui.runs.chunks import Chunk


class HistoryPosition(msgspec.Struct, frozen=True):
    """Where a run is in its history."""

    metrics_bytes: int = 0
    seconds: float = 0
    recent_scores: tuple[float, ...] = ()
    evaluated_step: int = 0  # at which the last evaluation began
    recent_steps: tuple[int, ...] = ()  # at which the games of `recent_scores` ended
    metrics_crc32: int | None = None


class Header(msgspec.Struct, frozen=True, tag_field="kind", tag="checkpoint"):
    step: int
    update_count: int
    exploration: str  # NumPy's generator state, as JSON
    sampling: str
    history: HistoryPosition
    chunks: tuple[Chunk, ...] = ()
    evaluating: tuple[tuple[int, float], ...] = ()  # the step and seconds of each unfinished evaluation
    settings: dict[str, Any] | None = None  # format 1 has neither these nor the version
    version: str | None = None
    parent: weights.Parent | None = None
    steps_to_refill: int = 0


class Checkpoint(NamedTuple):
    header: Header
    arrays: tensorfile.Tensors


def name(step: int) -> str:
    return f"state-{step:012d}.ckpt"


def read(path: Path, settings: Settings, header_only: bool = False) -> Checkpoint:
    """Format 1 cannot be read without the run's `settings`."""
    return Checkpoint(
        *tensorfile.read(path, Header, partial(migration.state, settings=settings), header_only)
    )
