"""Opening a screen on a terminal, and what is said when the dashboard closes."""

import shlex
import signal
import subprocess
import sys

from dqn_tui.config.settings import Settings
from dqn_tui.runs.directory import Run
from dqn_tui.runs.launch import REFUSED, Claim
from dqn_tui.runs.messages import State
from dqn_tui.sweeps.directory import Sweep
from dqn_tui.text import units
from dqn_tui.text.errors import UserError
from dqn_tui.ui.apps.dashboard import Dashboard
from dqn_tui.ui.apps.sweep import SweepScreen
from dqn_tui.ui.feed import Feed
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.terminal import hang_up
from dqn_tui.ui.viewer import Viewer


def run_app(app: Viewer) -> int:
    hang_up.watch()
    signal.signal(signal.SIGTERM, lambda *_: app.call_later(app.action_leave))
    app.run()
    return app.return_code or 0


def open_dashboard(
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
    exit_status = run_app(Dashboard(settings, Feed(run, settings), mode, note, refused))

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


def open_sweep(sweep: Sweep, mode: Mode) -> None:
    """Its table, and the dashboard of each cell that is opened from there."""
    screen = SweepScreen(sweep, mode)
    while not run_app(screen) and screen.opened:
        run = sweep.run(screen.opened)
        settings = run.settings()
        run_app(Dashboard(settings, Feed(run, settings), screen.mode, "d goes back to the sweep."))
        screen = SweepScreen(sweep, screen.mode, screen.table.chosen)
