"""Bare `dqn-tui`: the home screen, and the commands that are chosen there."""

import contextlib
import gc
import signal
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from dqn_tui.cli import parser
from dqn_tui.cli.options import on_terminal
from dqn_tui.listing.survey import Survey

if TYPE_CHECKING:
    from dqn_tui.ui.home.actions import Request


def home(options: Namespace) -> int:
    if not on_terminal():
        print(parser.usage())
        return 0
    with contextlib.closing(Survey()) as survey:
        survey.start()  # first, so that the runs are read while Textual loads
        gc.disable()  # modules are no garbage, and looking through them would delay the start and the keys
        from dqn_tui.ui import session
        from dqn_tui.ui.home.app import Home
        from dqn_tui.ui.home.view import View

        gc.freeze()
        gc.enable()
        view = View(Path.cwd(), options.display)
        while True:
            screen = Home(survey, view, plain=options.render == "ascii")
            if (status := session.run_app(screen)) or not screen.request:
                return status
            survey.close()
            view.refused = screen.request if _carry_out(screen.request) == 2 else None
            survey.start()


def _carry_out(request: Request) -> int:
    """As if it had been typed. Its words stay to be read, unless it had a screen and ended well."""
    print(f"$ {request}", flush=True)
    usual = signal.signal(signal.SIGINT, lambda *_: None)  # ctrl+c is for the command
    status = subprocess.call(request.command)
    signal.signal(signal.SIGINT, usual)
    if request.prints or status not in (0, 128 + signal.SIGINT):
        print("\nPress enter to go back.", end=" ", flush=True)
        sys.stdin.buffer.readline()
    return status
