"""The trainer as a process: its signals, its log, and how it ends. Answers before torch has loaded."""

import faulthandler
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import NoReturn

import msgspec

from dqn_tui.config.settings import Settings
from dqn_tui.devices import machine
from dqn_tui.runs.directory import Run
from dqn_tui.runs.launch import REFUSED, Claim
from dqn_tui.runs.messages import Command, State, Verb
from dqn_tui.runs.progress import Printer
from dqn_tui.text import errors
from dqn_tui.text.errors import UserError
from dqn_tui.trainer.mirror import Mirror
from dqn_tui.trainer.reporter import Reporter

_SIGNALS: dict[int, Verb] = {signal.SIGTERM: "stop", signal.SIGINT: "stop", signal.SIGUSR1: "save"}


def prepare(run: Run, heard: Callable[[int], None] = lambda number: None) -> Reporter:
    """Set up this process to train. `heard` is told of each signal that becomes a command."""
    machine.prepare_for_torch()
    run.follow()
    log = run.log.open("a", errors="backslashreplace")
    faulthandler.enable(log)
    logging.raiseExceptions = False  # a full disk is reported once, by the saver
    logging.basicConfig(stream=log, level=logging.INFO, format="%(asctime)s %(message)s")
    logging.captureWarnings(True)
    early: list[int] = []  # signals that come once the run can be seen, and before it takes commands
    for number in _SIGNALS:
        signal.signal(number, lambda number, _: early.append(number))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    reporter = Reporter(run, log)

    def command(number: int, _: object) -> None:
        heard(number)
        reporter.server.commands.put((Command(_SIGNALS[number]), Future()))

    for number in _SIGNALS:
        signal.signal(number, command)
    for number in early:
        command(number, None)
    return reporter


def train(run: Run, settings: Settings, reporter: Reporter) -> int:
    """Train until the end, publish how it ended, and give the exit status."""
    started, problem, mirror = False, "", Mirror(run, reporter.notify)
    try:
        from dqn_tui.trainer.trainer import Trainer

        with errors.blaming_plugins():
            trainer = Trainer(run, settings, reporter)
        started = True
        mirror.start()
        state = trainer.run()
    except Exception as error:
        if isinstance(error, OSError) and not started and error.errno:
            error = UserError(
                f"Cannot use {error.filename or run} ({error.strerror}); put that right and try again."
            )
        state, problem, status = State.CRASHED, explain(error), 1
        if isinstance(error, UserError) and not started:
            status = REFUSED
        logging.error(problem, exc_info=not isinstance(error, UserError) or error.__cause__ is not None)
    else:
        status = 0
        logging.info("%s at step %s.", state.capitalize(), f"{reporter.server.status.step:,}")
    mirror.close(crashed=state is State.CRASHED)
    reporter.close(state, problem)
    return status


def explain(error: Exception) -> str:
    if any(_is_out_of_memory(cause) for cause in (error, error.__cause__)):
        return "Memory ran out; resume with a lower --replay-capacity, or on a GPU with --replay-memory host."
    return errors.explain(error)


def _is_out_of_memory(error: BaseException | None) -> bool:
    phrases = ("out of memory", "allocate memory")
    return type(error).__name__.endswith("MemoryError") or any(phrase in str(error) for phrase in phrases)


def headless(claim: Claim, intro: str) -> int:
    """Train in this process. Progress is printed by a thread, so a blocked terminal holds nothing up."""
    reporter, progress, ended = prepare(claim.run), Printer(claim.settings, intro), threading.Event()

    def print_progress() -> None:
        while not ended.wait(0.2):
            if (status := reporter.server.status).state not in (State.STARTING, State.CRASHED):
                progress.show(status)

    printer = threading.Thread(target=print_progress, daemon=True)
    printer.start()
    exit_status = train(claim.run, claim.settings, reporter)
    ended.set()
    printer.join(1)
    if exit_status == REFUSED:
        claim.undo()
        raise UserError(reporter.server.status.problem)
    claim.release()
    progress.show(reporter.server.status)
    return exit_status


def main() -> NoReturn:
    """The process that `Claim.spawn` starts. It holds the run's lock until it exits."""
    path, settings = sys.argv[1:]
    run = Run(Path(path))
    # All is on disk by now, and unloading torch would keep the lock for another second.
    os._exit(train(run, msgspec.json.decode(settings, type=Settings), prepare(run)))


if __name__ == "__main__":
    main()
