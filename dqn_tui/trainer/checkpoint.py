"""Writing checkpoints in the background, and finding the newest that is whole."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import msgspec
import torch
from torch import Tensor

from dqn_tui.config.settings import Settings
from dqn_tui.devices.transfer import Arrays
from dqn_tui.dqn import replay
from dqn_tui.dqn.loop import Loop
from dqn_tui.runs import chunks, files, set_aside, snapshots, states, tensorfile, trained_settings, weights
from dqn_tui.runs.chunks import Chunk, Rows
from dqn_tui.runs.directory import Run
from dqn_tui.runs.files import Reason
from dqn_tui.runs.states import Checkpoint, Header, HistoryPosition
from dqn_tui.text.errors import Damaged, UserError
from dqn_tui.trainer import state
from dqn_tui.trainer.state import WeightsCopy

_KEPT = 2
_CHUNK_SLOTS = 2048  # 14 MB before compression


def unfinished_evaluations(saved: Checkpoint) -> list[WeightsCopy]:
    return [
        WeightsCopy(step, seconds, tensorfile.under(f"evaluating.{index}.", saved.arrays).copy)
        for index, (step, seconds) in enumerate(saved.header.evaluating)
    ]


class Checkpoints:
    """All writing is done in order by one background thread, which alone touches the chunk store."""

    def __init__(self, run: Run, settings: Settings, actions: int) -> None:
        self._run, self._settings, self._actions = run, settings, actions
        rows_kept = replay.rows_needed(settings.replay_capacity, settings.envs, settings.frame_stack)
        self._store = chunks.ChunkStore(run, rows_kept)
        self._writer = ThreadPoolExecutor(1, "checkpoint")
        self._rows: list[tuple[replay.Row, Tensor]] = []
        self._adding: Future[None] | None = None
        self._kept: dict[str, set[Chunk]] = {}  # by the state's name, oldest first
        self._damage: dict[Path, Damaged] = {}
        self._saved_step: int | None = None  # of the last weights that this trainer was asked to keep
        self.parent: weights.Parent | None = None

    def journal(self, row: replay.Row, learning_rewards: Tensor) -> None:
        self._rows.append((row, learning_rewards))
        if len(self._rows) * self._settings.envs >= _CHUNK_SLOTS:
            self._cut_chunk()

    def _cut_chunk(self) -> None:
        if self._rows:
            if self._adding and self._adding.done():
                self._adding.result()
            self._adding, self._rows = self._writer.submit(self._add_chunk, self._rows), []

    def _add_chunk(self, rows: list[tuple[replay.Row, Tensor]]) -> None:
        self._store.add([(*row, learning_rewards.cpu().numpy()) for row, learning_rewards in rows])
        with contextlib.suppress(OSError):  # the next save tries again, and reports it
            self._store.flush(self._kept.values())

    def save(
        self,
        loop: Loop,
        history: HistoryPosition,
        evaluating: Sequence[WeightsCopy] = (),
        keep_weights: bool = False,
    ) -> Future[None]:
        """Copy the state now and write it later. With `keep_weights`, its weights are never pruned."""
        header, arrays = state.take(loop, history)
        self._cut_chunk()
        return self._writer.submit(self._write, header, arrays, evaluating, keep_weights)

    def _write(
        self, header: Header, arrays: Arrays, evaluating: Sequence[WeightsCopy], keep_weights: bool
    ) -> None:
        tensors = arrays()
        state.check_finite(tensors)
        for index, copy in enumerate(evaluating):
            tensors |= {f"evaluating.{index}.{name}": array for name, array in copy.arrays().items()}
        self._run.checkpoints.mkdir(exist_ok=True)
        self._store.prune(self._kept.values())
        self._store.flush(self._kept.values())
        for history in filter(Path.exists, (self._run.metrics, self._run.metrics_copy)):
            files.sync(history)

        # This file names all that it depends on, so its arrival is what makes the checkpoint.
        name = states.name(header.step)
        self._kept[name] = {*self._kept.get(name, ()), *self._store.chunks}
        header = msgspec.structs.replace(
            header,
            chunks=tuple(self._store.chunks),
            evaluating=tuple((copy.step, copy.seconds) for copy in evaluating),
            parent=self.parent,
        )
        try:
            tensorfile.write(self._run.checkpoints / name, header, tensors, Reason.SUPERSEDED)
        finally:
            if not (self._run.checkpoints / name).exists():
                del self._kept[name]

        online = WeightsCopy(header.step, header.history.seconds, tensorfile.under("online.", tensors).copy)
        self._write_weights(self._run.latest_weights, online, Reason.SUPERSEDED)
        if keep_weights:
            saved = self._run.checkpoints / f"saved-{header.step:012d}.safetensors"
            self._write_weights(saved, online, Reason.COPIED if header.step == self._saved_step else None)
            self._saved_step = header.step
        for old in list(self._kept)[:-_KEPT]:
            files.remove(self._run.checkpoints / old, Reason.SUPERSEDED)
            del self._kept[old]
        self._store.prune(self._kept.values())

    def _write_weights(
        self, path: Path, copy: WeightsCopy, reason: Reason | None, mean: float | None = None
    ) -> None:
        header = weights.header_for(self._settings, self._actions, copy.step, copy.seconds, self.parent)
        arrays = copy.arrays()
        state.check_finite(arrays)
        tensorfile.write(path, msgspec.structs.replace(header, evaluation_mean=mean), arrays, reason)

    def write_best(self, copy: WeightsCopy, mean: float) -> Future[None]:
        def write() -> None:
            self._run.checkpoints.mkdir(exist_ok=True)
            beaten = (before := self.best_mean()) is not None and before < mean
            self._write_weights(self._run.best_weights, copy, Reason.SUPERSEDED if beaten else None, mean)

        return self._writer.submit(write)

    def plan_snapshots(self, loop: Loop) -> list[int]:
        """The steps from here on at which to call `write_snapshot`."""
        tensors = loop.agent.online.state_dict().values()
        size = sum(tensor.numel() * max(4, tensor.element_size()) for tensor in tensors)
        room = snapshots.room(self._run, self._settings.snapshot_megabytes, size)
        return snapshots.plan(self._settings, loop.step, room)

    def write_snapshot(self, copy: WeightsCopy) -> Future[None]:
        return self._writer.submit(
            lambda: self._write_weights(snapshots.path(self._run, copy.step), copy, None)
        )

    def has(self, step: int) -> bool:
        """Whether the checkpoint of this step is still on the disk."""
        return os.path.exists(self._run.checkpoints / states.name(step))  # noqa: PTH110

    def best_mean(self) -> float | None:
        """From the file itself, which may be newer than the last checkpoint."""
        with contextlib.suppress(Damaged):
            if self._run.best_weights.exists():
                return weights.read(self._run.best_weights).header.evaluation_mean
        return None

    def newest(self) -> Checkpoint | None:
        """The newest that is whole. None means that this run has never begun. Changes nothing on disk."""
        for path in reversed(self._run.states()):
            try:
                found = states.read(path, self._settings)
            except Damaged as error:
                self._damage[path] = error
            else:
                if found.header.settings:
                    trained_settings.refuse_changes(self._run, found.header.settings, self._settings)
                return found
        if self._damage:
            facts = "; ".join(dict.fromkeys(error.fact for error in self._damage.values()))
            raise UserError(f"No checkpoint is whole ({facts}); restore a backup or start a new run.")
        has_history = self._run.history.exists() and self._run.history.stat().st_size
        if has_history or set_aside.weights_after(self._run, 0):
            raise UserError(f"{self._run} has trained but has no checkpoint; restore one or start a new run.")
        return None

    def restore(self, loop: Loop, found: Checkpoint, notify: Callable[[str], None]) -> None:
        """Load what `newest` found, and set aside what it passed over."""
        if fresh := state.put_back(loop, *found):
            notify(f"The {' and the '.join(fresh)} {'start' if fresh[1:] else 'starts'} afresh.")
        self.parent = found.header.parent
        self._restore_replay(loop, found, notify)
        self._set_aside_after(found.header.step, notify)
        for path, fault in self._damage.items():
            notify(f"{fault.fact}. Going back to step {found.header.step:,}.")
            files.move(path, path.with_suffix(".damaged"))
        for path in self._run.states():
            self._kept[path.name] = set()
            with contextlib.suppress(Damaged):
                self._kept[path.name] = set(states.read(path, self._settings, header_only=True).header.chunks)
        for path in (*self._run.checkpoints.glob(f"*{files.PARTIAL}"), *self._run.checkpoints.glob(".tmp*")):
            files.remove(path)  # left by a kill

    def _set_aside_after(self, step: int, notify: Callable[[str], None]) -> None:
        """Later snapshots also leave the timeline, since their steps are about to be played another way."""
        if folder := set_aside.keep_all_after(self._run, step):
            notify(f"Weights of later steps than {step:,}, and their history, are in {folder}.")
        copied = set_aside.weights_after(self._run, step) if folder else {}
        for path, later in self._run.snapshots().items():
            if later > step:
                files.remove(path, Reason.COPIED if path in copied else None)

    def _restore_replay(self, loop: Loop, found: Checkpoint, notify: Callable[[str], None]) -> None:
        freed = not self._run.replay.exists()  # as `dqn-tui clean` leaves it
        self._store.resume(found.header.chunks)
        faults = self._store.drop_damaged()
        # The next chunk is unpacked while this one goes in, and no more than that.
        unpacking: deque[Future[Rows]] = deque()
        for chunk in self._store.chunks:
            unpacking.append(self._writer.submit(chunks.read, self._run.replay, chunk, self._settings))
            if len(unpacking) > 1:
                state.put_back_rows(loop, unpacking.popleft().result())
        for rows in unpacking:
            state.put_back_rows(loop, rows.result())
        capacity = self._settings.replay_capacity
        stored = min(loop.step, (found.header.settings or self._run.settings().values())["replay_capacity"])
        if capacity < stored:
            notify(
                f"With --replay-capacity {capacity:,}, the oldest {stored - capacity:,} of {stored:,} stored "
                "transitions will be deleted when the run has saved twice."
            )
        if not faults:
            if arrays := tensorfile.under("replay.", found.arrays):  # a fork may have no priorities yet
                loop.agent.replay.load({name: torch.from_numpy(array) for name, array in arrays.items()})
            if loop.steps_to_refill:
                notify(
                    f"Playing {loop.steps_to_refill:,} steps to refill the replay, before learning goes on."
                )
        elif loop.step:  # priorities start afresh
            left = int(loop.agent.replay.size)
            loop.steps_to_refill = max(0, min(loop.step, loop.agent.replay.capacity) - left)
            cause = "The replay has been deleted" if freed else faults[0].fact
            notify(
                f"{cause}. {left:,} transitions are left, so "
                f"{loop.steps_to_refill:,} more are played before training goes on."
            )
