"""Bare `dqn-tui`: the home screen, and the commands that are chosen there."""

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
    survey, here, view = Survey(), Path.cwd(), None
    while True:
        with survey.scanning():  # first, so that the runs are read while Textual loads
            from dqn_tui.ui import session
            from dqn_tui.ui.home.app import Home
            from dqn_tui.ui.home.view import View

            view = view or View(here, options.display)
            screen = Home(survey, view, plain=options.render == "ascii")
            if (status := session.run_app(screen)) or not screen.request:
                return status
        view.refused = screen.request if _carry_out(screen.request) == 2 else None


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
