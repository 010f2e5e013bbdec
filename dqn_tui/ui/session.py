"""One sitting at a screen: opening it on a terminal, and what is said when the dashboard closes."""

import functools
import os
import select
import shlex
import signal
import subprocess
import sys
import threading

from dqn_tui import units
from dqn_tui.errors import UserError
from dqn_tui.runs.directory import Run
from dqn_tui.runs.launch import REFUSED, Claim
from dqn_tui.runs.messages import State
from dqn_tui.settings import Settings
from dqn_tui.sweeps.directory import Sweep
from dqn_tui.ui.apps.dashboard import Dashboard
from dqn_tui.ui.apps.sweep import SweepScreen
from dqn_tui.ui.feed import Feed
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.viewer import Viewer


def _exit_on_hang_up() -> None:
    """Textual spins for ever on a terminal that has gone, and no signal need come to say that it has."""
    poller = select.poll()
    poller.register(sys.stdin, select.POLLHUP)
    poller.poll()
    os._exit(128 + signal.SIGHUP)


@functools.cache
def _watch_for_hang_up() -> None:
    threading.Thread(target=_exit_on_hang_up, daemon=True).start()


def sit(app: Viewer) -> int:
    _watch_for_hang_up()
    signal.signal(signal.SIGTERM, lambda *_: app.call_later(app.action_leave))
    app.run()
    return app.return_code or 0


def show(
    run: Run,
    settings: Settings,
    mode: Mode,
    note: str,
    claim: Claim | None,
    trainer: subprocess.Popen[bytes] | None,
) -> int:
    def refused() -> bool:
        return trainer is not None and trainer.poll() == REFUSED

    if note:
        print(note)  # the dashboard has one line for it, and only for a moment
    exit_status = sit(Dashboard(settings, Feed(run, settings), mode, note, refused))

    status, name = run.status(), shlex.quote(str(run))
    if claim and refused():
        claim.undo()
        raise UserError(status.problem)
    if status.state.alive:
        print(f"{run} goes on.\nTo return: dqn-tui attach {name}\nTo stop:   dqn-tui stop {name}")
    elif status.state is State.FINISHED:
        print(f"{run} finished at step {status.step:,}.\nTo score it: dqn-tui eval {name}")
        print(f"To watch it: dqn-tui watch {name}")
    elif status.state is State.STOPPED:
        print(f"{run} is saved at step {status.step:,}.\nTo continue: dqn-tui resume {name}")
    else:
        print(f"{run} crashed. {units.printable(status.problem)} See {run.log}.", file=sys.stderr)
        return 1
    return exit_status


def show_sweep(sweep: Sweep, mode: Mode) -> None:
    """Its table, and the dashboard of each cell that is opened from there."""
    screen = SweepScreen(sweep, mode)
    while not sit(screen) and screen.opened:
        run = sweep.run(screen.opened)
        settings = run.settings()
        sit(Dashboard(settings, Feed(run, settings), screen.mode, "d goes back to the sweep."))
        screen = SweepScreen(sweep, screen.mode, screen.table.chosen)
