"""Taking a run directory for a trainer, and starting that trainer as a process of its own."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import msgspec

from dqn_tui.config import plugins, presets
from dqn_tui.config.plugins import Plugin
from dqn_tui.config.processes import Process
from dqn_tui.config.settings import RESUMABLE, Settings
from dqn_tui.runs import files, labels, link, locks, mirroring, registry
from dqn_tui.runs.directory import FORMAT_VERSION, RUNS, Run, is_remote, named_like
from dqn_tui.runs.messages import State, Status
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

REFUSED = 2  # the exit status of a trainer that turned its settings down and changed nothing
_REMOTE_LOOKS = 600  # two minutes, in which NFS gives up the locks of a host that has gone


class Claim:
    """The lock on a run, taken before its trainer exists and handed to it, so there is never a gap.

    The trainer runs the plug-ins of `settings`, so `code` has to show that the user has asked for them.
    """

    def __init__(self, run: Run, settings: Settings, code: tuple[Plugin, ...] = ()) -> None:
        code = plugins.authorise(run, settings.plugins, code, run.plugins)
        link.socket_folder()  # refuses, before anything is made, if the trainer could not be reached
        self.run, self.settings = run, settings
        folder = run.path.absolute()
        self._made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
        self._new = not run.exists()
        self._status_before = run.stored_status()
        self.descriptor = -1
        try:
            run.path.mkdir(parents=True, exist_ok=True)
            run.follow()
            self._lock()
            self._new = self._new and not run.exists()  # another command may have had it meanwhile
            if self._new:
                run.write_settings(settings)
            files.store_plugins(code, run.plugins)
            plugins.approve(code)
            now = time.time()
            os.utime(run.lock)
            run.write_status(
                msgspec.structs.replace(
                    self._status_before,
                    format_version=FORMAT_VERSION,
                    state=State.STARTING,
                    host=socket.gethostname(),
                    pid=os.getpid(),
                    started=now,
                    heartbeat=now,
                    steps_per_second=0,
                    evaluation=None,
                    problem="",
                    notices=(),
                )
            )
        except OSError as error:
            self.undo()
            fix = "give another --run-dir" if self._new else "put that right, or copy the run elsewhere"
            raise UserError(f"Cannot write to {run} ({error.strerror}); {fix}.") from None
        registry.add(run.path)

    def _lock(self) -> None:
        if (descriptor := locks.take(self.run.lock)) is None:
            raise UserError(f"{self.run} already has a trainer; `dqn-tui attach {self.run}` shows it.")
        self.descriptor = descriptor

    def release(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1

    def undo(self) -> None:
        """Leave things as they were, after a trainer was refused."""
        with contextlib.suppress(OSError):
            if not self._new:
                self.run.write_status(self._status_before)
        if self._new:
            run = self.run
            folders = (run.checkpoints, run.replay, run.events, run.plugins)
            own = (run.config, run.status_file, run.log, run.metrics, run.metrics_copy, run.lock)
            registry.withdraw(run.path)
            for path in (
                *own,
                run.path / labels.FILE,
                run.path / mirroring.FILE,
                *(path for folder in folders for path in folder.glob("*")),
            ):
                with contextlib.suppress(OSError):
                    files.remove(path, files.Reason.UNTRAINED)
            for folder in (*folders, *self._made):
                files.remove_empty(folder)
        self.release()

    def spawn(self) -> subprocess.Popen[bytes]:
        command = Process.TRAINER.command(str(self.run.path), msgspec.json.encode(self.settings).decode())
        process = locks.hand_over(self.descriptor, command, self.run.log)
        self.release()
        return process


def train(
    settings: Settings, run_dir: Path | None, code: tuple[Plugin, ...] = (), label: str | None = None
) -> Claim | Run:
    """A claim on the directory to train in, or the run that is already training with these settings."""
    label = label and labels.checked(label)
    target = _new_or_alive(settings, code, label) if run_dir is None else _at(Run(run_dir), settings, code)
    return labelled(target, label)


def labelled(target: Claim | Run, label: str | None) -> Claim | Run:
    """The same, with this label if there is one. It has been through `labels.checked`."""
    run = target.run if isinstance(target, Claim) else target
    try:
        if label is not None and label != labels.given(run):
            labels.write(run, label)
    except OSError as error:
        if isinstance(target, Claim):
            target.undo()
        raise UserError(f"Cannot write to {run} ({error.strerror}); leave out --name.") from None
    return target


def _at(run: Run, settings: Settings, code: tuple[Plugin, ...]) -> Claim | Run:
    if not run.exists():
        if not _is_free(run):
            raise UserError(f"{run} is taken by something that is not a run; give an empty or new --run-dir.")
        return Claim(run, settings, code)
    if differences := presets.differences(run.settings(), settings):
        raise UserError(
            f"{run} holds a run with {', '.join(differences.values())}; give another --run-dir, "
            f"or continue it with `dqn-tui resume {run}`."
        )
    return carry_on(run, settings, code)


def resume(run: Run, changes: dict[str, object], code: tuple[Plugin, ...] = ()) -> Claim | Run:
    """A claim on `run` with some settings changed, or the run itself if it is alive and none are."""
    from dqn_tui.runs import trained_settings

    trained_settings.check(run, old := run.settings())
    new = presets.build(presets.overlay(old.values(), changes), code)
    differences = presets.differences(old, new)
    if fixed := [words for name, words in differences.items() if name not in RESUMABLE]:
        raise UserError(f"{run} was trained with {', '.join(fixed)}, which cannot change; start a new run.")
    status = _settled_status(run)
    if status.state.alive and differences:
        raise UserError(f"{run} is running, so its settings cannot change; `dqn-tui stop {run}` first.")
    if new.steps <= status.step and (status.state is State.FINISHED or "steps" in differences):
        raise UserError(f"{run} has already done {status.step:,} steps; give a larger --steps to extend it.")
    return run if status.state.alive else carry_on(run, new, code)


def carry_on(run: Run, settings: Settings, code: tuple[Plugin, ...] = ()) -> Claim | Run:
    """A claim on `run`, unless it is alive or has done these steps."""
    status = _settled_status(run)
    done = status.state is State.FINISHED and status.step >= settings.steps
    return run if status.state.alive or done else Claim(run, settings, code)


def _settled_status(run: Run) -> Status:
    """A trainer that was killed on another host looks alive for a while, but its heartbeat stands still."""
    first = status = run.status()
    for look in range(_REMOTE_LOOKS):
        if not (is_remote(status) and status.state.alive and status.heartbeat == first.heartbeat):
            break
        if look == _REMOTE_LOOKS // 40:
            host = units.printable(status.host)
            print(f"Waiting to see whether the trainer on {host} is still alive.", file=sys.stderr)
        time.sleep(0.2)
        status = run.status()
    return status


def _is_free(run: Run) -> bool:
    """Absent, empty, or holding only what a kill in the first instant of a claim leaves."""
    try:
        return set(os.listdir(run.path)) <= {run.lock.name, f"{run.config.name}.partial"}  # noqa: PTH208
    except OSError:
        return not os.path.lexists(run.path)


def usual_name(settings: Settings) -> str:
    return f"{settings.game}-{settings.preset}-{settings.seed}"


def _new_or_alive(settings: Settings, code: tuple[Plugin, ...], label: str | None) -> Claim | Run:
    name = usual_name(settings)
    for run in map(Run, RUNS.glob(f"{name}*")):
        with contextlib.suppress(UserError):  # a run that cannot be read is not the one being asked for
            same = run.exists() and run.status().state.alive and run.settings() == settings
            if same and label in (None, labels.given(run)):
                return run
    return Claim(next(filter(_is_free, named_like(name))), settings, code)
