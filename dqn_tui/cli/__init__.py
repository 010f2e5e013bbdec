"""The command line. A command imports what it needs only when it runs."""

import importlib
import signal
import sys

from dqn_tui.cli import parser
from dqn_tui.devices import machine
from dqn_tui.text.errors import UserError, blaming_plugins


def main() -> None:
    try:
        options = parser.parse(sys.argv[1:])
        machine.limit_spinning()
        family = importlib.import_module(f"dqn_tui.cli.{options.family}")
        with blaming_plugins():
            status = getattr(family, options.command)(options)
        sys.stdout.flush()
    except UserError as error:
        print(error, file=sys.stderr)
        status = 2
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except BrokenPipeError:
        sys.stdout = None  # the reader has what it wanted, and Python should not try to flush the rest
        status = 128 + signal.SIGPIPE
    sys.exit(status)
