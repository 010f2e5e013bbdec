"""The modules that run as processes of their own. They are named here, so that a test can resolve them."""

import enum
import sys


class Process(enum.StrEnum):
    TRAINER = "dqn_tui.trainer.process"
    MAPPER = "dqn_tui.agents.embed"
    SWEEP = "dqn_tui.sweeps.scheduler"
    CELL = "dqn_tui.sweeps.cell"

    def command(self, *arguments: str) -> list[str]:
        """`-P` keeps files in the current directory from being imported."""
        return [sys.executable, "-P", "-m", self.value, *arguments]
