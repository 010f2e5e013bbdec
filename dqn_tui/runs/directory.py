"""The run directory: where its files are, and what they say about the run."""

import contextlib
import itertools
import os
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from dqn_tui.atari import games
from dqn_tui.config import presets, reading
from dqn_tui.config.settings import Settings
from dqn_tui.runs import files, labels, locks
from dqn_tui.runs.anchor import Directory, Inside
from dqn_tui.runs.messages import State, Status
from dqn_tui.text import units
from dqn_tui.text.errors import UserError, suggestion

FORMAT_VERSION = 2
RUNS = Path("runs")
STALL_SECONDS = 30
_START_SECONDS = 300  # importing torch from a network file system can take minutes


def refuse_newer(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version} and this dqn-tui reads up to {FORMAT_VERSION}; "
            "upgrade dqn-tui."
        )


class _Versioned(msgspec.Struct):
    format_version: int


class Run(Directory):
    config, log, lock = Inside("config.toml"), Inside("train.log"), Inside("lock")
    metrics, metrics_copy = Inside("metrics.jsonl"), Inside("metrics-copy.jsonl")
    status_file, final_evaluation = Inside("status.json"), Inside("evaluation.json")
    checkpoints, set_aside = Inside(files.CHECKPOINTS), Inside(files.SET_ASIDE)
    replay, events, plugins = Inside("replay"), Inside("tensorboard"), Inside("plugins")
    origin_file, fork_marker = Inside("origin.json"), Inside("unfinished-fork")
    initial_weights = Inside(f"{files.CHECKPOINTS}/initial.safetensors")  # what came with --from
    best_weights = Inside(f"{files.CHECKPOINTS}/best.safetensors")
    latest_weights = Inside(f"{files.CHECKPOINTS}/latest.safetensors")

    @property
    def history(self) -> Path:
        """The file to read the history from: its copy, if `metrics.jsonl` is gone or cut short."""
        copy_size = _size(self.metrics_copy)  # first, since rows reach it second
        return self.metrics if _size(self.metrics) >= copy_size else self.metrics_copy

    def numbered(self, pattern: str) -> dict[Path, int]:
        """The files in `checkpoints` whose names end in a step, oldest first."""
        steps = {path: path.stem.rpartition("-")[2] for path in sorted(self.checkpoints.glob(pattern))}
        return {path: int(step) for path, step in steps.items() if step.isdecimal()}

    def states(self) -> dict[Path, int]:
        return self.numbered("state-*.ckpt")

    def snapshots(self) -> dict[Path, int]:
        return self.numbered("snapshot-*.safetensors")

    def exists(self) -> bool:
        if os.path.exists(self.fork_marker):  # noqa: PTH110
            return False
        if not os.path.isfile(self.config):  # noqa: PTH113
            return bool(self.states())
        return os.path.isfile(self.lock) or os.path.isdir(self.checkpoints)  # noqa: PTH112, PTH113

    def settings(self) -> Settings:
        self.stored_status()  # a newer format is named as such, before its settings can puzzle anyone
        if not os.path.exists(self.config) and self.states():  # noqa: PTH110
            from dqn_tui.runs import trained_settings

            return trained_settings.read(self)
        try:
            table = reading.load_toml(self.config)
            plugins = reading.take_plugins(table, self.config)
            values = (reading.read_without_plugins if plugins else reading.read_table)(table, self.config)
            values["game"] = games.find(values.get("game", ""))
            return Settings.of(values | {"plugins": plugins}) if plugins else presets.build(values)
        except UserError as error:
            if not self.metrics_copy.exists():  # as in format 1, whose checkpoints have no settings
                raise
            cause = str(error).rpartition("; ")[0] or str(error).rstrip(".")
            raise UserError(
                f"{cause}; mend {self.config}, or delete it to go back to the checkpoint's settings."
            ) from None

    def write_settings(self, settings: Settings) -> None:
        with files.replacing(self.config) as partial:
            partial.write_bytes(msgspec.toml.encode(settings.values()))

    def write_status(self, status: Status) -> None:
        with files.replacing(self.status_file, durable=False) as partial:
            partial.write_bytes(msgspec.json.encode(status))

    def stored_status(self) -> Status:
        """As the trainer last wrote it. No checkpoint depends on it, so a lost one is no fault."""
        try:
            data = self.status_file.read_bytes()
            refuse_newer(self.status_file, msgspec.json.decode(data, type=_Versioned).format_version)
            return msgspec.json.decode(data, type=Status)
        except OSError, msgspec.DecodeError, UnicodeDecodeError:
            step = max(self.states().values(), default=0)
            state = State.STOPPED if step and not locks.is_held(self.lock) else State.STARTING
            return Status(format_version=FORMAT_VERSION, state=state, step=step, heartbeat=time.time())

    def is_locked(self) -> bool:
        return locks.is_held(self.lock)

    @contextlib.contextmanager
    def locking(self) -> Iterator[bool]:
        """Keeps trainers out during the block. Gives False if the lock is someone else's."""
        descriptor = locks.take(self.lock)
        try:
            yield descriptor is not None
        finally:
            if descriptor is not None:
                os.close(descriptor)

    def status(self) -> Status:
        """What the files show, whether the trainer is here, on another host, or gone."""
        locked = self.is_locked()  # first: a trainer writes its last status before it lets go
        status = self.stored_status()
        if not status.state.alive:
            return status
        # Some cluster file systems keep locks to one host, so a fresh heartbeat counts as well. So it does
        # until a trainer has replaced a lock that was deleted.
        fresh = time.time() - status.heartbeat < STALL_SECONDS
        unlockable = is_remote(status) or (not self.lock.exists() and _is_running(status.pid))
        if locked or (fresh and unlockable) or self.is_locked():
            return with_stall(status)
        return msgspec.structs.replace(
            status, state=State.CRASHED, problem=self._cause_of_death(), evaluation=None
        )

    def last_log_lines(self) -> list[str]:
        with contextlib.suppress(OSError), self.log.open("rb") as file:
            file.seek(max(0, self.log.stat().st_size - 20_000))
            return file.read().decode(errors="replace").splitlines()
        return []

    def _cause_of_death(self) -> str:
        for line in reversed(self.last_log_lines()):
            if line[:4].isdigit():  # the trainer's own lines start with the year
                break
            if line.startswith(("Fatal Python error", "terminate called")) or "Error: " in line:
                return f"The trainer died: {line.strip()}"
        return "The trainer was killed, by a signal or for lack of memory."


def _size(path: Path) -> int:
    with contextlib.suppress(OSError):
        return path.stat().st_size
    return 0


def _is_running(pid: int) -> bool:
    """A process that has ended, even if it has not yet been waited for, has no program."""
    return os.path.exists(f"/proc/{pid}/exe")  # noqa: PTH110


def is_remote(status: Status) -> bool:
    return status.host not in ("", socket.gethostname())


def with_stall(status: Status) -> Status:
    """The status of a live trainer, marked if its loop has stopped going round."""
    silence = time.time() - status.heartbeat
    if not status.state.alive or silence < (
        _START_SECONDS if status.state is State.STARTING else STALL_SECONDS
    ):
        return status
    problem = (
        f"The trainer (process {status.pid} on {status.host}) has not moved for {units.duration(silence)}."
    )
    return msgspec.structs.replace(status, state=State.STALLED, problem=problem)


def all_runs(folder: Path = RUNS) -> list[Run]:
    """The most recently started first."""
    runs = [run for run in map(Run, folder.glob("*")) if run.exists()]
    return sorted(runs, key=lambda run: (run.lock if run.lock.exists() else run.path).stat().st_mtime_ns)[
        ::-1
    ]


def named_like(name: str) -> Iterator[Run]:
    """The directories `NAME`, `NAME-2`, `NAME-3` and so on in ./runs, taken or not."""
    yield Run(RUNS / name)
    yield from (Run(RUNS / f"{name}-{number}") for number in itertools.count(2))


def named(typed: str) -> Run | None:
    """The run with this path, or with this name in ./runs."""
    paths = (Path(os.path.expanduser(typed)), RUNS / typed)  # noqa: PTH111
    return next(filter(Run.exists, map(Run, paths)), None)


def find(typed: str | None, suitable: Callable[[Run], bool] = Run.exists, wanted: str = "run") -> Run:
    """The run with this path, name or label; without one, the newest that is suitable."""
    if typed is None:
        for run in all_runs():
            if suitable(run):
                return run
        raise UserError(
            f"There is no {wanted} in ./{RUNS}; name one, or start one with `dqn-tui --game GAME`."
        )
    if found := named(typed):
        return found
    given = {run: labels.given(run) for run in all_runs()}
    if len(same := [run for run, label in given.items() if typed and label == typed]) == 1:
        return same[0]
    if same:
        raise UserError(
            f"Several runs are labelled {typed!r}; name {' or '.join(map(units.shell_word, same))}."
        )
    known = [*(run.path.name for run in given), *filter(None, given.values())]
    hint = suggestion(Path(typed).name, known, "`dqn-tui runs` lists them.")
    raise UserError(f"There is no run at {typed!r}; {hint}")
