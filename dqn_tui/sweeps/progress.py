"""A sweep's progress without its screen: a line for each cell that ends, and a count now and then."""

import time

from dqn_tui.runs.progress import write
from dqn_tui.sweeps.directory import DONE, FAILED, STOPPED, Overview, Sweep
from dqn_tui.text import units

_LINE_SECONDS = 30


def say(*lines: str) -> None:
    write("".join(f"{units.printable(line)}\n" for line in lines))


class Printer:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._due = sweep, time.monotonic() + _LINE_SECONDS
        self._told = {cell.name for cell in sweep.plan().cells if sweep.done(cell)}
        self._note = ""
        self._held: list[str] = []
        say(f"Sweep directory: {sweep} ({len(self._told)} of {len(sweep.plan().cells)} cells are done)")

    def show(self) -> Overview:
        overview = self._sweep.overview()
        if self._note != overview.outcomes.note:
            self._note = overview.outcomes.note
            say(self._note)
        for row in overview.rows:
            if row.state in (DONE, FAILED) and row.cell.name not in self._told:
                self._told.add(row.cell.name)
                detail = row.problem or f"Score {units.score(row.score or 0)}."
                say(f"{row.cell.name}: {row.state}. {detail}")
        obstacles = overview.obstacles()
        held = [text.partition(":")[0] for text in obstacles]  # a stall's text changes each second
        if overview.alive and (time.monotonic() >= self._due or held != self._held):
            self._due, self._held = time.monotonic() + _LINE_SECONDS, held
            say(" | ".join([overview.state, *overview.summary()]), *obstacles)
        return overview


def print_outcome(sweep: Sweep) -> int:
    """Say where the sweep stands and what to do next. Gives the exit status."""
    overview, name = sweep.overview(), units.shell_word(sweep)
    advice = {
        DONE: [f"For its tables and figures: dqn-tui report {name}"],
        FAILED: [f"To try again: dqn-tui sweep {name}"],
        STOPPED: [f"To continue: dqn-tui sweep {name}"],
    }.get(overview.state, [f"To return: dqn-tui sweep {name}", f"To stop:   dqn-tui stop {name}"])
    if sweep.lost:
        say(f"{sweep} has been removed.")
        return 1
    standing = f"{sweep}: {overview.state}, {', '.join(overview.summary())}. {overview.outcomes.problem}"
    say(standing.rstrip(), *overview.obstacles(), *advice)
    return int(overview.state == FAILED)
