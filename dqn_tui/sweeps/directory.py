"""A sweep's directory: its plan, its lock, and the state of each cell as the files show it."""

import contextlib
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dqn_tui.config import plugins, presets
from dqn_tui.config.plugins import Plugin
from dqn_tui.config.settings import RESUMABLE, PluginHashes
from dqn_tui.runs import files, final_evaluation, locks, migration
from dqn_tui.runs.directory import FORMAT_VERSION, Run, refuse_newer
from dqn_tui.runs.messages import State
from dqn_tui.sweeps.grid import Cell
from dqn_tui.text.errors import Damaged, UserError

SWEEPS, PLUGINS = Path("sweeps"), "plugins"
QUEUED, RUNNING, SCORING, DONE, FAILED, STOPPED = "QUEUED", "RUNNING", "SCORING", "DONE", "FAILED", "STOPPED"


class Plan(msgspec.Struct, frozen=True):
    cells: tuple[Cell, ...]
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

    def summary(self) -> list[str]:
        counts, speed = self.counts(), sum(row.steps_per_second for row in self.rows)
        return [
            f"{counts[DONE]} of {len(self.rows)} done",
            *(f"{counts[state]} {state.lower()}" for state in (RUNNING, FAILED) if counts[state]),
            *([f"{speed:,.0f} steps/s"] if speed else []),
        ]


class Sweep:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.plan_file, self.lock, self.log = path / "sweep.json", path / "sweep.lock", path / "sweep.log"
        self._outcomes_file, self.stop_file = path / "outcomes.json", path / "stop"
        self.plugins = path / PLUGINS
        self._plan: Plan | None = None
        self._done: dict[str, Row] = {}

    def __str__(self) -> str:
        return str(self.path)

    def exists(self) -> bool:
        return os.path.isfile(self.plan_file)  # noqa: PTH113

    def is_alive(self) -> bool:
        return locks.is_held(self.lock)

    def run(self, cell: Cell) -> Run:
        return Run(self.path / cell.name)

    def plan(self) -> Plan:
        if self._plan is None:
            try:
                stored = msgspec.json.decode(self.plan_file.read_bytes(), type=dict[str, Any])
                refuse_newer(self.plan_file, version := msgspec.convert(stored.get("format_version"), int))
                self._plan = msgspec.convert(migration.plan(stored) if version == 1 else stored, Plan)
            except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
                raise Damaged(self.plan_file, str(error)) from None
        return self._plan

    def check(self, cells: Sequence[Cell]) -> None:
        """Refuse to take over a folder, or runs, that were made for something else."""
        try:
            others = set() if self.exists() else set(os.listdir(self.path))  # noqa: PTH208
        except FileNotFoundError:
            return
        except OSError as error:
            raise UserError(f"Cannot use {self} ({error.strerror}); give another --dir.") from None
        if others - {self.lock.name, self.plan_file.name + files.PARTIAL}:
            raise UserError(f"{self} is taken by something that is not a sweep; give an empty or new --dir.")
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
            if (descriptor := locks.take(self.lock)) is None:
                raise UserError(f"{self} is already running; `dqn-tui sweep {self}` shows it.")
            for stale in (self.stop_file, self._outcomes_file):  # first, so that a new `stop` is not lost
                stale.unlink(missing_ok=True)
            with files.replacing(self.plan_file) as partial:
                partial.write_bytes(msgspec.json.encode(plan))
            files.store_plugins(code, self.plugins)
            plugins.approve(code)
        except OSError as error:
            raise UserError(f"Cannot write to {self} ({error.strerror}); give another --dir.") from None
        self._plan, self._done = plan, {}
        return descriptor

    def ask_to_stop(self) -> None:
        """By a file, which also reaches a sweep that was started on another host."""
        try:
            self.stop_file.touch()
        except OSError as error:
            raise UserError(f"Cannot write to {self} ({error.strerror}); send the sweep SIGTERM.") from None

    def write_outcomes(self, outcomes: Outcomes) -> None:
        with contextlib.suppress(OSError), files.replacing(self._outcomes_file, durable=False) as partial:
            partial.write_bytes(msgspec.json.encode(outcomes))

    def done(self, cell: Cell) -> Row | None:
        if cell.name not in self._done:
            found = final_evaluation.read(self.run(cell))
            if found and found.trained_steps >= cell.settings.steps:
                self._done[cell.name] = Row(cell, DONE, found.trained_steps, score=found.mean)
        return self._done.get(cell.name)

    def overview(self) -> Overview:
        alive, outcomes = self.is_alive(), Outcomes()  # first: the files are final once the lock is free
        with contextlib.suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            outcomes = msgspec.json.decode(self._outcomes_file.read_bytes(), type=Outcomes)
        rows = tuple(
            self.done(cell) or self._unfinished(cell, alive, outcomes.ended.get(cell.name))
            for cell in self.plan().cells
        )
        return Overview(alive, self.stop_file.exists(), rows, outcomes)

    def _unfinished(self, cell: Cell, sweep_alive: bool, outcome: str | None) -> Row:
        resting = FAILED if outcome else QUEUED if sweep_alive and outcome is None else STOPPED
        run = self.run(cell)
        try:
            status = run.status() if run.exists() else None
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
