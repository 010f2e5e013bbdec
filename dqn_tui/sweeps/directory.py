"""A sweep's directory: its plan, its lock, and the state of each cell as the files show it."""

import contextlib
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from dqn_tui.config import plugins, presets
from dqn_tui.config.plugins import Plugin
from dqn_tui.config.settings import RESUMABLE, PluginHashes
from dqn_tui.runs import files, final_evaluation, link, locks, registry
from dqn_tui.runs.anchor import Directory, Inside
from dqn_tui.runs.directory import FORMAT_VERSION, Run, all_runs, refuse_newer
from dqn_tui.runs.messages import State, Status
from dqn_tui.sweeps.grid import Cell
from dqn_tui.text.errors import Damaged, UserError

SWEEPS, PLUGINS = Path("sweeps"), "plugins"
QUEUED, RUNNING, SCORING, DONE, FAILED, STOPPED = "QUEUED", "RUNNING", "SCORING", "DONE", "FAILED", "STOPPED"
_FULL_BYTES = 1_000_000  # a disk with less room than this takes no checkpoint
_STALE_SECONDS = 3  # a trainer stores its status every second


class Plan(msgspec.Struct, frozen=True):
    cells: Annotated[tuple[Cell, ...], msgspec.Meta(min_length=1)]
    ray: str | None = None  # the address of the cluster
    jobs: int | None = None  # most cells at once, on one machine
    format_version: int = FORMAT_VERSION

    @property
    def plugins(self) -> PluginHashes:
        return tuple(sorted({plugin for cell in self.cells for plugin in cell.settings.plugins}))


class Outcomes(msgspec.Struct):
    """What the runs' own files cannot tell. It starts empty each time that the sweep does."""

    ended: dict[str, str] = {}  # by cell: why it failed, or nothing
    problem: str = ""  # of the whole sweep
    note: str = ""


class Row(NamedTuple):
    cell: Cell
    state: str
    step: int = 0
    steps_per_second: float = 0
    score: float | None = None  # of the final evaluation when it is done, and until then of recent games
    problem: str = ""


class Overview(NamedTuple):
    alive: bool
    stopping: bool
    rows: tuple[Row, ...]
    outcomes: Outcomes
    disk_problem: str = ""

    def counts(self) -> Counter[str]:
        resting = (QUEUED, DONE, FAILED, STOPPED)
        return Counter(row.state if row.state in resting else RUNNING for row in self.rows)

    @property
    def state(self) -> str:
        if self.alive:
            return State.STOPPING if self.stopping else RUNNING
        counts = self.counts()
        if counts[FAILED] or self.outcomes.problem:
            return FAILED
        return DONE if counts[DONE] == len(self.rows) else STOPPED

    def obstacles(self) -> list[str]:
        """What holds up the cells that are running, such as a disk that refuses their checkpoints."""
        held = [f"{row.cell.name}: {row.problem}" for row in self.rows if row.problem and row.state != FAILED]
        return held or ([self.disk_problem] if self.disk_problem else [])

    def summary(self) -> list[str]:
        counts, speed = self.counts(), sum(row.steps_per_second for row in self.rows)
        return [
            f"{counts[DONE]} of {len(self.rows)} done",
            *(f"{counts[state]} {state.lower()}" for state in (RUNNING, FAILED) if counts[state]),
            *([f"{speed:,.0f} steps/s"] if speed else []),
        ]


def _status(run: Run) -> Status:
    """From its trainer if the file stands still, as it does on a full disk."""
    status = run.status()
    if not status.state.alive or time.time() - status.heartbeat < _STALE_SECONDS:
        return status
    with contextlib.closing(link.Follower(run, pictures=False)) as follower:
        return follower.next().status


class Sweep(Directory):
    """Once its plan has been read or stored, it follows its directory through any rename."""

    plan_file, lock, log = Inside(registry.SWEEP_PLAN), Inside("sweep.lock"), Inside("sweep.log")
    outcomes_file, stop_file, plugins = Inside("outcomes.json"), Inside("stop"), Inside(PLUGINS)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._plan: Plan | None = None
        self._done: dict[str, Row] = {}
        self.outcomes: Outcomes | None = None  # in the process that runs it, for which no disk need have room

    def exists(self) -> bool:
        return registry.is_sweep(self.path)

    def is_alive(self) -> bool:
        return locks.is_held(self.lock)

    def run(self, cell: Cell) -> Run:
        return Run(self.path / cell.name)

    def plan(self) -> Plan:
        if self._plan is None:
            self.follow()
            try:
                stored = msgspec.json.decode(self.plan_file.read_bytes(), type=dict[str, Any])
                refuse_newer(self.plan_file, version := msgspec.convert(stored.get("format_version"), int))
                if version == 1:
                    from dqn_tui.runs import migration  # which brings NumPy

                    stored = migration.plan(stored)
                self._plan = msgspec.convert(stored, Plan)
            except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
                raise Damaged(self.plan_file, str(error)) from None
        return self._plan

    def earlier_cells(self) -> tuple[Cell, ...]:
        """Those of its plan, or if that is lost or damaged, those that have a run."""
        with contextlib.suppress(Damaged):
            return self.plan().cells
        cells = []
        for run in reversed(all_runs(self.path)):
            with contextlib.suppress(UserError):
                cells.append(Cell(run.path.name, run.settings()))
        return tuple(cells)

    def check_folder(self) -> None:
        """Refuse to take over one that was made for something else."""
        try:
            names = set() if self.exists() else set(os.listdir(self.path))  # noqa: PTH208
        except FileNotFoundError:
            return
        except OSError as error:
            raise UserError(f"Cannot use {self} ({error.strerror}); give another --dir.") from None
        if names and self.lock.name not in names:
            raise UserError(f"{self} is taken by something that is not a sweep; give an empty or new --dir.")

    def check_runs(self, cells: Sequence[Cell]) -> None:
        """Refuse to continue them with settings that `resume` would refuse."""
        for cell in cells:
            run, differences = self.run(cell), {}
            with contextlib.suppress(UserError):  # a run that cannot be read fails by itself, later
                differences = presets.differences(run.settings(), cell.settings)
            may_change = set(RESUMABLE)
            if "steps" in differences and run.stored_status().step > cell.settings.steps:
                may_change.remove("steps")
            if fixed := [words for name, words in differences.items() if name not in may_change]:
                raise UserError(f"{run} was trained with {', '.join(fixed)}; give another --dir.")

    def claim(self, plan: Plan, code: Sequence[Plugin] = ()) -> int:
        """Take the lock and store the plan and its plug-ins. Gives the lock's descriptor."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self.follow()
            if (descriptor := locks.take(self.lock)) is None:
                raise UserError(f"{self} is already running; `dqn-tui sweep {self}` shows it.")
            for stale in (self.stop_file, self.outcomes_file):  # first, so that a new `stop` is not lost
                files.remove(stale)
            self.write_plan(plan)
            files.store_plugins(code, self.plugins)
            plugins.approve(code)
        except OSError as error:
            raise UserError(f"Cannot write to {self} ({error.strerror}); give another --dir.") from None
        registry.add(self.path)
        self._plan, self._done = plan, {}
        return descriptor

    def write_plan(self, plan: Plan) -> None:
        with files.replacing(self.plan_file) as partial:
            partial.write_bytes(msgspec.json.encode(plan))

    def ask_to_stop(self) -> None:
        """By a file, which also reaches a sweep that was started on another host."""
        try:
            self.stop_file.touch()
        except OSError as error:
            raise UserError(f"Cannot write to {self} ({error.strerror}); send the sweep SIGTERM.") from None

    def done(self, cell: Cell) -> Row | None:
        if cell.name not in self._done:
            found = final_evaluation.read(self.run(cell))
            if found and found.trained_steps >= cell.settings.steps:
                self._done[cell.name] = Row(cell, DONE, found.trained_steps, score=found.mean)
        return self._done.get(cell.name)

    def overview(self, status_of: Callable[[Run], Status] = _status) -> Overview:
        alive = self.is_alive()  # first: the files are final once the lock is free
        outcomes = self.outcomes or self._stored_outcomes()
        rows = tuple(
            self.done(cell) or self._unfinished(cell, alive, outcomes.ended.get(cell.name), status_of)
            for cell in self.plan().cells
        )
        disk_problem = self._disk_problem() if any(row.state != DONE for row in rows) else ""
        return Overview(alive, self.stop_file.exists(), rows, outcomes, disk_problem)

    def _stored_outcomes(self) -> Outcomes:
        with contextlib.suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            return msgspec.json.decode(self.outcomes_file.read_bytes(), type=Outcomes)
        return Outcomes()

    def _disk_problem(self) -> str:
        """A full disk keeps cells on other hosts from saying so themselves."""
        with contextlib.suppress(OSError):
            usage = shutil.disk_usage(self.path)
            if usage.total and usage.free < _FULL_BYTES:  # some file systems give no sizes
                return f"The disk that holds {self} is full; free some space."
        return ""

    def _unfinished(
        self, cell: Cell, sweep_alive: bool, outcome: str | None, status_of: Callable[[Run], Status]
    ) -> Row:
        resting = FAILED if outcome else QUEUED if sweep_alive and outcome is None else STOPPED
        run = self.run(cell)
        try:
            status = status_of(run) if run.exists() else None
        except UserError as error:
            return Row(cell, FAILED, problem=str(error))
        if status is None:
            return Row(cell, resting, problem=outcome or "")
        if status.state.alive:
            speed = status.steps_per_second if status.state.moving else 0
            return Row(cell, status.state, status.step, speed, status.score, status.problem)
        scoring = resting == QUEUED and status.state is State.FINISHED and status.step >= cell.settings.steps
        return Row(cell, SCORING if scoring else resting, status.step, 0, status.score, outcome or "")


def find(typed: Path) -> Sweep | None:
    """The sweep with this path or name."""
    return next(filter(Sweep.exists, map(Sweep, (typed, SWEEPS / typed))), None)
