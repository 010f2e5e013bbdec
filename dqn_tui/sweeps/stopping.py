"""Stopping a sweep from another process."""

import time

from dqn_tui.runs.messages import State
from dqn_tui.sweeps.directory import Sweep
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

_OBSTACLE_SECONDS = 6  # a trainer that could not save has tried again by then
_ANSWER_SECONDS = 60


def stop(sweep: Sweep) -> None:
    """Wait until it has ended, or raise what keeps it from ending. The request stands either way."""
    sweep.follow()
    if sweep.is_alive():
        sweep.ask_to_stop()
    clear = busy = time.monotonic()
    while sweep.is_alive():
        overview, now = sweep.overview(), time.monotonic()
        if not (obstacles := overview.obstacles()):
            clear = now
        elif now - clear > _OBSTACLE_SECONDS:
            others = f" (and {len(obstacles) - 1} more)" if len(obstacles) > 1 else ""
            raise UserError(units.printable(f"{sweep} will stop once this is mended{others}: {obstacles[0]}"))
        if any(row.state in (State.STARTING, State.STOPPING) for row in overview.rows):
            busy = now
        elif now - busy > _ANSWER_SECONDS:
            silent = f"{sweep} does not answer; if its process is suspended, continue that and it will stop."
            raise UserError(units.printable(silent))
        time.sleep(0.05)
