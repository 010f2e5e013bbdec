"""Saving all of a `Training` in the background, and restoring it."""

import contextlib
import json
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.agent import replay
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.settings import Settings
from dqn_tui.runs import chunks, files, tensorfile, weights
from dqn_tui.runs.chunks import Chunk, Rows
from dqn_tui.runs.directory import Run
from dqn_tui.text.errors import Damaged, UserError
from dqn_tui.trainer.train import Training

_KEPT = 2
_CHUNK_SLOTS = 2048  # 14 MB before compression


class Diverged(UserError):
    """Nothing more may be saved."""

    def __init__(self) -> None:
        super().__init__(
            "The loss or the weights are no longer finite, so training stopped and kept its last good "
            "checkpoint; start a new run with a lower --learning-rate."
        )


class HistoryPosition(msgspec.Struct, frozen=True):
    """Where a run is in its history."""

    metrics_bytes: int = 0
    seconds: float = 0
    recent_scores: tuple[float, ...] = ()
    evaluated_step: int = 0  # of the last scheduled evaluation


class Header(msgspec.Struct, frozen=True, tag_field="kind", tag="checkpoint"):
    step: int
    updates: int
    exploration: str  # NumPy's generator state, as JSON
    sampling: str
    place: HistoryPosition
    chunks: tuple[Chunk, ...] = ()


def _to_host(tensors: Mapping[str, Tensor]) -> dict[str, NDArray[Any]]:
    arrays = {
        name: tensor.to("cpu", torch.float32, copy=True, memory_format=torch.contiguous_format).numpy()
        for name, tensor in tensors.items()
    }
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise Diverged
    return arrays


class Checkpoints:
    """All writing is done in order by one background thread, which alone touches the chunk store."""

    def __init__(self, run: Run, settings: Settings) -> None:
        self._run, self._settings = run, settings
        rows_kept = replay.rows_needed(settings.replay_capacity, settings.envs, settings.frame_stack)
        self._store = chunks.ChunkStore(run.replay, rows_kept)
        self._writer = ThreadPoolExecutor(1, "checkpoint")
        self._rows: list[Rows] = []
        self._adding: Future[None] | None = None
        self._kept: dict[Path, tuple[Chunk, ...]] = {}  # oldest first

    def journal(self, row: Rows) -> None:
        self._rows.append(row)
        if len(self._rows) * self._settings.envs >= _CHUNK_SLOTS:
            self._cut_chunk()

    def _cut_chunk(self) -> None:
        if self._rows:
            if self._adding and self._adding.done():
                self._adding.result()
            self._adding, self._rows = self._writer.submit(self._add_chunk, self._rows), []

    def _add_chunk(self, rows: list[Rows]) -> None:
        self._store.add(rows)
        with contextlib.suppress(OSError):  # the next save tries again, and reports it
            self._flush_chunks()

    def _flush_chunks(self) -> None:
        self._run.replay.mkdir(exist_ok=True)
        self._store.prune(also_keep=(chunk for kept in self._kept.values() for chunk in kept))
        self._store.flush()

    def save(self, training: Training, place: HistoryPosition, keep_weights: bool = False) -> Future[None]:
        """Copy the state now and write it later. With `keep_weights`, its weights are never pruned."""
        tensors = _to_host(training.agent.learner.state() | training.agent.replay.state())
        if training.held_out is not None:
            tensors["held_out"] = training.held_out.numpy()
        streams = (json.dumps(rng.bit_generator.state) for rng in (training.exploration, training.sampling))
        header = Header(training.step, training.agent.updates, next(streams), next(streams), place)
        paths = [self._run.latest_weights]
        if keep_weights:
            paths.append(self._run.checkpoints / f"saved-{training.step:012d}.safetensors")
        self._cut_chunk()
        return self._writer.submit(self._write, header, tensors, paths, self._weights_header(training))

    def _write(
        self, header: Header, tensors: tensorfile.Tensors, paths: list[Path], about: weights.Header
    ) -> None:
        self._run.checkpoints.mkdir(exist_ok=True)
        self._flush_chunks()
        files.sync(self._run.metrics)
        # This file names all that it depends on, so its arrival is what makes the checkpoint.
        path = self._run.checkpoints / f"state-{header.step:012d}.ckpt"
        self._kept[path] = (*self._kept.get(path, ()), *self._store.chunks)
        try:
            tensorfile.write(path, msgspec.structs.replace(header, chunks=tuple(self._store.chunks)), tensors)
        finally:
            if not path.exists():
                del self._kept[path]
        online = {
            name.removeprefix("online."): t for name, t in tensors.items() if name.startswith("online.")
        }
        for weights_path in paths:
            tensorfile.write(weights_path, about, online)
        for old in list(self._kept)[:-_KEPT]:
            old.unlink(missing_ok=True)
            del self._kept[old]
        self._flush_chunks()

    def best_writer(self, training: Training, mean: float) -> Callable[[], Future[None]]:
        """Copy the weights now. The result starts writing them as the best, and can be called again."""
        header = msgspec.structs.replace(self._weights_header(training), evaluation_mean=mean)
        tensors = _to_host(training.agent.learner.weights())
        return lambda: self._writer.submit(tensorfile.write, self._run.best_weights, header, tensors)

    def best_mean(self) -> float | None:
        """From the file itself, which may be newer than the last checkpoint."""
        with contextlib.suppress(Damaged):
            if self._run.best_weights.exists():
                return weights.read(self._run.best_weights).header.evaluation_mean
        return None

    def _weights_header(self, training: Training) -> weights.Header:
        settings = self._settings
        shape = training.agent.learner.online.shape
        return weights.Header(
            settings.game, Protocol.of(settings, settings.eval_max_frames), shape, training.step
        )

    def restore(self, training: Training, notify: Callable[[str], None]) -> HistoryPosition | None:
        """Load the newest checkpoint that is whole. None means that this run has never begun."""
        paths = sorted(self._run.checkpoints.glob("state-*.ckpt"))
        damage: dict[Path, Damaged] = {}
        for path in reversed(paths):
            try:
                header, tensors = tensorfile.read(path, Header)
                self._store.resume(header.chunks)
                for chunk in self._store.chunks:
                    chunks.verified(self._run.replay, chunk)
                break
            except Damaged as error:
                damage[path] = error
        else:
            if damage:
                facts = "; ".join(dict.fromkeys(error.fact for error in damage.values()))
                raise UserError(f"No checkpoint is whole ({facts}); restore a backup or start a new run.")
            if self._run.metrics.exists() and self._run.metrics.stat().st_size:
                raise UserError(
                    f"{self._run} has a history but no checkpoint; restore one or start a new run."
                )
            return None

        self._load(training, header, tensors)
        for path, fault in damage.items():
            notify(f"{fault.fact}. Going back to step {header.step:,}.")
            path.rename(path.with_suffix(".damaged"))
        for path in paths[: len(paths) - len(damage)]:
            self._kept[path] = ()
            with contextlib.suppress(Damaged):
                self._kept[path] = tensorfile.read(path, Header, header_only=True)[0].chunks
        for path in (*self._run.checkpoints.glob(f"*{files.PARTIAL}"), *self._run.checkpoints.glob(".tmp*")):
            path.unlink()  # left by a kill
        return header.place

    def _load(self, training: Training, header: Header, arrays: tensorfile.Tensors) -> None:
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        training.held_out = tensors.pop("held_out", None)
        training.agent.learner.load({name: tensors[name] for name in training.agent.learner.state()})
        training.step, training.agent.updates = header.step, header.updates
        training.exploration.bit_generator.state = json.loads(header.exploration)
        training.sampling.bit_generator.state = json.loads(header.sampling)
        # The next chunk is unpacked while this one goes in, and no further ahead than that.
        ahead: deque[Future[Rows]] = deque()
        for chunk in self._store.chunks:
            ahead.append(self._writer.submit(chunks.read, self._run.replay, chunk))
            if len(ahead) > 1:
                training.agent.remember_many(ahead.popleft().result())
        for rows in ahead:
            training.agent.remember_many(rows.result())
        training.agent.replay.load(tensors)
