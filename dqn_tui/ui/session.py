"""Opening a screen on a terminal, and what is said when the dashboard closes."""

import contextlib
import signal
import subprocess
import sys
from typing import TYPE_CHECKING

from dqn_tui.config.settings import Settings
from dqn_tui.runs import link
from dqn_tui.runs.directory import Run
from dqn_tui.runs.launch import REFUSED, Claim
from dqn_tui.runs.messages import State, Status
from dqn_tui.text import units
from dqn_tui.text.errors import UserError
from dqn_tui.ui.terminal import hang_up

if TYPE_CHECKING:  # a screen is imported when it is opened, so that no other waits for it
    from dqn_tui.sweeps.directory import Sweep
    from dqn_tui.ui.apps.dashboard import Dashboard
    from dqn_tui.ui.panels.game import Mode
    from dqn_tui.ui.terminal.app import TerminalApp


def run_app(app: TerminalApp) -> int:
    hang_up.watch()
    signal.signal(signal.SIGTERM, lambda *_: app.call_later(app.action_leave))
    status = app.take_terminal()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    return status


def _run_dashboard(dashboard: Dashboard) -> int:
    """A key that was pressed just before it closed still counts."""
    status = run_app(dashboard)
    if not dashboard.commands.settle(1):
        print("Waiting for the trainer to answer the last key…", flush=True)
        dashboard.commands.settle()
    return status


def parting(run: Run, status: Status) -> str:
    """Where a run stands, and what to type next."""
    name, step = units.shell_word(run), f"step {status.step:,}"
    back, stop = f"To return: dqn-tui attach {name}", f"To stop:   dqn-tui stop {name}"
    lines = {
        State.PAUSED: (
            f"{run} is paused at {step}, and stays so.",
            f"To go on:  dqn-tui unpause {name}",
            back,
            stop,
        ),
        State.STALLED: (f"{run} has stalled. {status.problem}", back),
        State.STOPPING: (f"{run} is saving, and will then stop.", f"To continue: dqn-tui resume {name}"),
        State.FINISHED: (
            f"{run} finished at {step}.",
            f"To score it: dqn-tui eval {name}",
            f"To watch it: dqn-tui watch {name}",
        ),
        State.STOPPED: (f"{run} is saved at {step}.", f"To continue: dqn-tui resume {name}"),
        State.CRASHED: (f"{run} crashed. {status.problem} See {run.log}.",),
    }.get(status.state, (f"{run} goes on. {status.problem}".rstrip(), back, stop))
    return "\n".join(map(units.printable, lines))


def open_dashboard(
    run: Run,
    settings: Settings,
    mode: Mode,
    note: str,
    claim: Claim | None,
    trainer: subprocess.Popen[bytes] | None,
) -> int:
    from dqn_tui.ui.apps.dashboard import Dashboard
    from dqn_tui.ui.feed import Feed

    def refused() -> bool:
        return trainer is not None and trainer.poll() == REFUSED

    if note:
        print(note)  # the dashboard has one line for it, and only for a moment
    exit_status = _run_dashboard(Dashboard(settings, Feed(run, settings), mode, note, refused))

    if (status := run.status()).state.alive:
        with contextlib.closing(link.Follower(run, pictures=False)) as follower:
            status = follower.next().status  # the files are a moment behind
    if claim and refused():
        problem = run.status().problem
        claim.undo()
        raise UserError(problem)
    crashed = status.state is State.CRASHED
    print(parting(run, status), file=sys.stderr if crashed else sys.stdout)
    return 1 if crashed else exit_status


def open_sweep(sweep: Sweep, mode: Mode) -> None:
    """Its table, and the dashboard of each cell that is opened from there. Exits if a screen crashes."""
    from dqn_tui.sweeps import progress
    from dqn_tui.ui.apps.dashboard import Dashboard
    from dqn_tui.ui.apps.sweep import SweepScreen
    from dqn_tui.ui.feed import Feed

    screen = SweepScreen(sweep, mode)
    while not (status := run_app(screen)) and screen.opened:
        run = sweep.run(screen.opened)
        settings = run.settings()
        dashboard = Dashboard(settings, Feed(run, settings), screen.mode, "d goes back to the sweep.")
        if status := _run_dashboard(dashboard):
            break
        screen = SweepScreen(sweep, screen.mode, screen.table.chosen)
    if status:
        progress.print_outcome(sweep)
        sys.exit(status)
