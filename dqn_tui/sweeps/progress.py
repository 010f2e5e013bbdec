"""A sweep's progress without its screen: a line for each cell that ends, and a count now and then."""

import shlex
import time

from dqn_tui.runs.progress import write
from dqn_tui.sweeps.directory import DONE, FAILED, STOPPED, Overview, Sweep
from dqn_tui.text import units

_LINE_SECONDS = 30


class Printer:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._due = sweep, time.monotonic() + _LINE_SECONDS
        self._told = {cell.name for cell in sweep.plan().cells if sweep.done(cell)}
        self._note = ""
        write(f"Sweep directory: {sweep} ({len(self._told)} of {len(sweep.plan().cells)} cells are done)\n")

    def show(self) -> Overview:
        overview = self._sweep.overview()
        if self._note != overview.outcomes.note:
            self._note = overview.outcomes.note
            write(f"{self._note}\n")
        for row in overview.rows:
            if row.state in (DONE, FAILED) and row.cell.name not in self._told:
                self._told.add(row.cell.name)
                detail = units.printable(row.problem) or f"Score {units.score(row.score or 0)}."
                write(f"{row.cell.name}: {row.state}. {detail}\n")
        if time.monotonic() >= self._due and overview.alive:
            self._due = time.monotonic() + _LINE_SECONDS
            write(" | ".join([overview.state, *overview.summary()]) + "\n")
        return overview


def print_outcome(sweep: Sweep) -> int:
    """Say where the sweep stands and what to do next. Gives the exit status."""
    overview, name = sweep.overview(), shlex.quote(str(sweep))
    advice = {
        DONE: f"For its tables and figures: dqn-tui report {name}",
        FAILED: f"To try again: dqn-tui sweep {name}",
        STOPPED: f"To continue: dqn-tui sweep {name}",
    }.get(overview.state, f"To return: dqn-tui sweep {name}\nTo stop:   dqn-tui stop {name}")
    problem = f" {units.printable(overview.outcomes.problem)}".rstrip()
    write(f"{sweep}: {overview.state}, {', '.join(overview.summary())}.{problem}\n{advice}\n")
    return int(overview.state == FAILED)
