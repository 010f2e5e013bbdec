"""One cell of a sweep: train or resume its run, then score it on fresh games, in a process of its own."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

import msgspec

from dqn_tui.config import plugins
from dqn_tui.config.plugins import Plugin
from dqn_tui.config.processes import Process
from dqn_tui.config.settings import Settings
from dqn_tui.runs import final_evaluation, launch, mirroring
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from dqn_tui.sweeps.directory import Sweep
from dqn_tui.sweeps.grid import Cell
from dqn_tui.text import units
from dqn_tui.text.errors import UserError
from dqn_tui.trainer import process

_POLL_SECONDS = 0.05
_MOVED = 3  # the exit status of a cell whose sweep was renamed before the cell had found it
_MEMORY = "/dev/shm"  # where a cell can say why it failed even if the disk is full


class Killed(UserError):
    """From outside, as when a node goes down, so the cell may well succeed elsewhere."""


def run_cell(
    sweep: Sweep, cell: Cell, stopping: Callable[[], bool] = lambda: False, shell: Sequence[str] = ()
) -> None:
    """Returns when the cell is done, or has been stopped and saved. Raises `UserError` if it fails.

    `shell` is a command that runs the cell's, and gives 128 + N if signal N ended that.
    """
    # An earlier trainer may still be saving.
    while (run := sweep.run(cell)).exists() and run.status().state.alive:
        if stopping():
            return
        time.sleep(0.2)
    command = Process.CELL.command(str(run.path), msgspec.json.encode(cell.settings).decode())
    status, last_line = _run_process([*shell, *command], stopping)
    if shell and status > 128:
        status = 128 - status
    if status == _MOVED and sweep.run(cell).path != run.path:
        run_cell(sweep, cell, stopping, shell)
    elif status in (-signal.SIGKILL, -signal.SIGTERM):
        if not stopping():
            raise Killed("Its process was ended by a signal, or for lack of memory.")
    elif status < 0:
        raise UserError(f"Its process died ({signal.strsignal(-status)}); see {sweep.run(cell).log}.")
    elif status:
        raise UserError(last_line or f"Its process ended with status {status}.")


def _run_process(command: Sequence[str], stopping: Callable[[], bool]) -> tuple[int, str]:
    """Gives its exit status, and the last line that it printed."""
    with tempfile.TemporaryFile(dir=_MEMORY if os.access(_MEMORY, os.W_OK) else None) as said:
        child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=said, stderr=said, start_new_session=True
        )
        with child:  # leaving closes its input, which stops it, and then waits
            try:
                while child.poll() is None and not stopping():
                    time.sleep(_POLL_SECONDS)
            except KeyboardInterrupt:  # how Ray cancels a task
                return 0, ""
        said.seek(0)
        return child.returncode, "".join(said.read().decode(errors="replace").splitlines()[-1:])


def _train(run: Run, settings: Settings, code: tuple[Plugin, ...]) -> None:
    target = launch.carry_on(run, settings, code) if run.exists() else launch.train(settings, run.path, code)
    if not isinstance(target, launch.Claim):
        return
    mirroring.inherit(run, Sweep(run.path.parent))
    heard: set[int] = set()
    reporter = process.prepare(run, heard.add)
    status = process.train(run, settings, reporter)
    target.undo() if status == launch.REFUSED else target.release()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if status:
        raise UserError(reporter.server.status.problem)
    if signal.SIGTERM in heard:  # it has saved, and now ends as the signal meant it to
        signal.raise_signal(signal.SIGTERM)


def _score(run: Run, settings: Settings, code: tuple[Plugin, ...]) -> None:
    from dqn_tui.agents import loading
    from dqn_tui.agents.evaluate import evaluate

    agent = loading.read(source := loading.of_run(run), settings.game, code)
    *_, report = evaluate(agent, settings, agent.header.protocol)
    final_evaluation.write(run, report.record(max(source.trained_steps, run.status().step)))


def _stop_when_abandoned() -> None:
    """The input closes when the sweep stops, and also when it is killed."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> NoReturn:
    path, settings = Path(sys.argv[1]), msgspec.json.decode(sys.argv[2], type=Settings)
    threading.Thread(target=_stop_when_abandoned, daemon=True).start()
    sweep = Sweep(path.parent)
    sweep.follow()
    if not sweep.path.is_dir():
        print("The sweep's directory has been removed.", flush=True)
        os._exit(_MOVED)
    try:
        code = plugins.copies(sweep.plugins, settings.plugins)  # which the sweep has authorised
        run = Run(sweep.path / path.name)
        _train(run, settings, code)
        if run.status().state is State.FINISHED:
            _score(run, settings, code)
    except Exception as error:
        print(units.printable(process.explain(error)), flush=True)
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main()
