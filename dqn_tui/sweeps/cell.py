"""One cell of a sweep: train or resume its run, then score it on fresh games, in a process of its own."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import msgspec

from dqn_tui.config import plugins
from dqn_tui.config.plugins import Plugin
from dqn_tui.config.processes import Process
from dqn_tui.config.settings import Settings
from dqn_tui.runs import final_evaluation, launch
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from dqn_tui.sweeps.directory import PLUGINS
from dqn_tui.text.errors import UserError
from dqn_tui.trainer import process

_POLL_SECONDS = 0.05


class Killed(UserError):
    """From outside, as when a node goes down, so the cell may well succeed elsewhere."""


def run_cell(path: Path, settings: Settings, stopping: Callable[[], bool] = lambda: False) -> None:
    """Returns when the cell is done, or has been stopped and saved. Raises `UserError` if it fails."""
    run = Run(path)
    while run.exists() and run.status().state.alive:  # an earlier trainer, which may still be saving
        if stopping():
            return
        time.sleep(0.2)
    command = Process.CELL.command(str(path), msgspec.json.encode(settings).decode())
    with tempfile.TemporaryFile() as said:
        cell = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=said, stderr=said, start_new_session=True
        )
        with cell:  # leaving closes its input, which stops it, and then waits
            try:
                while cell.poll() is None and not stopping():
                    time.sleep(_POLL_SECONDS)
            except KeyboardInterrupt:  # how Ray cancels a task
                return
        said.seek(0)
        lines = said.read().decode(errors="replace").splitlines()
    if cell.returncode in (-signal.SIGKILL, -signal.SIGTERM):
        if not stopping():
            raise Killed("Its process was ended by a signal, or for lack of memory.")
    elif cell.returncode < 0:
        raise UserError(f"Its process died ({signal.strsignal(-cell.returncode)}); see {run.log}.")
    elif cell.returncode:
        raise UserError(lines[-1] if lines else f"Its process ended with status {cell.returncode}.")


def _train(run: Run, settings: Settings, code: tuple[Plugin, ...]) -> None:
    target = launch.carry_on(run, settings, code) if run.exists() else launch.train(settings, run.path, code)
    if not isinstance(target, launch.Claim):
        return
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

    agent = loading.read(loading.best_of(run), settings.game, code)
    *_, report = evaluate(agent, settings)
    final_evaluation.write(
        run,
        final_evaluation.FinalEvaluation(
            run.status().step, agent.header.step, report.mean, tuple(report.scores)
        ),
    )


def _stop_when_abandoned() -> None:
    """The input closes when the sweep stops, and also when it is killed."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> NoReturn:
    run, settings = Run(Path(sys.argv[1])), msgspec.json.decode(sys.argv[2], type=Settings)
    threading.Thread(target=_stop_when_abandoned, daemon=True).start()
    try:
        code = plugins.copies(run.path.parent / PLUGINS, settings.plugins)  # which the sweep has authorised
        _train(run, settings, code)
        if run.status().state is State.FINISHED:
            _score(run, settings, code)
    except Exception as error:
        print(process.explain(error), flush=True)
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main()
