"""The modules that run as processes of their own. They are named here, so that a test can resolve them."""

import enum
import signal
import sys


class Process(enum.StrEnum):
    TRAINER = "dqn_tui.trainer.process"
    EVALUATOR = "dqn_tui.trainer.evaluator_process"
    MIRROR = "dqn_tui.trainer.mirror_process"
    MAPPER = "dqn_tui.agents.embed"
    SWEEP = "dqn_tui.sweeps.scheduler"
    SCANNER = "dqn_tui.listing.scanner"
    CELL = "dqn_tui.sweeps.cell"

    def command(self, *arguments: str) -> list[str]:
        """`-P` keeps files in the current directory from being imported."""
        return [sys.executable, "-P", "-m", self.value, *arguments]


def ignore_signals() -> None:
    """For a helper of the trainer, which must outlast a signal to the whole job and ends with its socket."""
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
        signal.signal(number, signal.SIG_IGN)
