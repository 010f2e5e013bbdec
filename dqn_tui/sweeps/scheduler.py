"""A sweep as a process: it starts cells as there is room, and keeps why any failed."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from dqn_tui.sweeps import cluster, keeper
from dqn_tui.sweeps.cell import run_cell
from dqn_tui.sweeps.directory import Sweep
from dqn_tui.sweeps.grid import Cell
from dqn_tui.sweeps.resources import Grant, Pool
from dqn_tui.sweeps.sharing import Position
from dqn_tui.text import units
from dqn_tui.text.errors import UserError, explain

_MEASURE_SECONDS = 1


def _position(run: Run, steps: int) -> Position | None:
    """While it learns, which includes waiting for evaluations that have fallen behind."""
    try:
        status = run.stored_status()
    except UserError:  # the cell fails by itself
        return None
    learning = status.state in (State.TRAINING, State.EVALUATING) and status.step < steps
    return Position(status.step, status.heartbeat) if learning else None


def _schedule_here(
    sweep: Sweep, cells: Sequence[Cell], most: int | None, stopping: Callable[[], bool]
) -> Iterator[tuple[Cell, str]]:
    """Yields each cell as it ends, with why it failed, if it did."""
    pool, waiting = Pool.here([cell.settings for cell in cells], most), list(cells)
    running: dict[Future[None], tuple[Cell, Grant]] = {}
    with ThreadPoolExecutor(len(cells)) as threads:
        while True:
            for grant in [] if stopping() else pool.room_for([cell.settings for cell in waiting]):
                pool.take(grant)
                cell = waiting.pop(0)
                future = threads.submit(run_cell, sweep, Cell(cell.name, grant.settings), stopping)
                running[future] = (cell, grant)
            if not running:
                return
            for gpu, sharing in enumerate(pool.sharing):
                there = (cell for cell, grant in running.values() if grant.gpu == gpu)
                sharing.observe(
                    {cell.name: _position(sweep.run(cell), cell.settings.steps) for cell in there}
                )
            for future in wait(running, _MEASURE_SECONDS, FIRST_COMPLETED).done:
                cell, grant = running.pop(future)
                pool.give_back(grant)
                yield cell, explain(error) if (error := future.exception()) else ""


def supervise(sweep: Sweep) -> None:
    """The caller holds the sweep's lock. SIGTERM and SIGINT save and stop every cell."""
    signalled, plan = threading.Event(), sweep.plan()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: signalled.set())
    signal.signal(signal.SIGHUP, signal.SIG_IGN)

    def stopping() -> bool:
        return signalled.is_set() or sweep.stop_file.exists()

    def note(text: str) -> None:
        outcomes.note = units.printable(text)

    if not (cells := [cell for cell in plan.cells if not sweep.done(cell)]):
        return
    with keeper.keeping(sweep) as outcomes:
        try:
            for cell, problem in (
                cluster.schedule(sweep, cells, plan.ray, stopping, note)
                if plan.ray
                else _schedule_here(sweep, cells, plan.jobs, stopping)
            ):
                outcomes.ended[cell.name] = units.printable(problem)
        except Exception as error:
            outcomes.problem = units.printable(explain(error))


if __name__ == "__main__":
    supervise(Sweep(Path(sys.argv[1])))
