"""The command line. A command imports what it needs only when it runs."""

import importlib
import signal
import sys

from dqn_tui.cli import parser
from dqn_tui.devices import machine
from dqn_tui.text import streams, units
from dqn_tui.text.errors import UserError, blaming_files, blaming_plugins


def _carry_out(arguments: list[str]) -> int:
    try:
        options = parser.parse(arguments)
        machine.prepare_for_torch()
        family = importlib.import_module(f"dqn_tui.cli.{options.family}")
        with blaming_plugins():
            return int(getattr(family, options.command)(options))
    finally:
        sys.stdout.flush()


def main() -> None:
    with streams.guarded():
        try:
            with blaming_files():
                status = _carry_out(sys.argv[1:])
        except UserError as error:
            print(units.printable(str(error)), file=sys.stderr, flush=True)
            status = 2
        except KeyboardInterrupt:
            status = 128 + signal.SIGINT
        except BrokenPipeError:  # the reader has what it wanted
            status = 128 + signal.SIGPIPE
    sys.exit(status)
