"""Which run or sweep a command is about. Sweeps are imported only to look for one."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from dqn_tui.runs import directory
from dqn_tui.runs.directory import RUNS, Run
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

if TYPE_CHECKING:
    from dqn_tui.sweeps.directory import Sweep


def _all_sweeps() -> list[Sweep]:
    from dqn_tui.sweeps.directory import SWEEPS, Sweep

    return [sweep for sweep in map(Sweep, sorted(SWEEPS.glob("*"))) if sweep.exists()]


def _named(typed: str) -> Run | Sweep | None:
    if run := directory.named(typed):
        return run
    from dqn_tui.sweeps import directory as sweeps

    return sweeps.find(Path(typed)) or directory.named(str(sweeps.SWEEPS / typed))


def find(typed: str | None, suitable: Callable[[Run], bool] = Run.exists) -> Run | Sweep:
    """What has this path or name. Without one, the newest suitable run, or with no runs, the only sweep."""
    if typed is not None:
        return _named(typed) or directory.find(typed)
    if not directory.all_runs() and (found := _all_sweeps()):
        return _only(found, "There is more than one sweep, so say which:")
    return directory.find(None, suitable)


def find_live(typed: str | None, verb: str) -> Run | Sweep:
    """What has this path or name. Without one, the only run or sweep that is live."""
    if typed is not None:
        return find(typed)
    live: list[Run | Sweep] = [*filter(_is_alive, directory.all_runs())]
    live += (sweep for sweep in _all_sweeps() if sweep.is_alive())
    if not live:
        raise UserError(
            f"There is no live run in ./{RUNS}; name one, or start one with `dqn-tui --game GAME`."
        )
    return _only(live, f"More than one is live, so say which to {verb}:")


def _is_alive(run: Run) -> bool:
    with contextlib.suppress(UserError):  # one that cannot be read is no reason to leave the others running
        return run.status().state.alive
    return run.is_locked()


def _only[T](candidates: list[T], question: str) -> T:
    *others, last = map(units.shell_word, candidates)
    if others:
        raise UserError(f"{question} {', '.join(others)} or {last}.")
    return candidates[0]


def runs_in(folder: Path) -> dict[str, Run]:
    """The runs in a folder, or in the sweeps there, by their paths from it. It may be a run, or a name."""
    if folder != RUNS and not os.path.isdir(folder) and (named := _named(str(folder))):  # noqa: PTH112
        folder = named.path
    if (run := Run(folder)).exists():
        return {folder.resolve().name: run}
    nested = sorted((*folder.glob("*/"), *folder.glob("sweeps/*/")))
    places = (folder, *(place for place in nested if not Run(place).exists()))
    return {str(run.path.relative_to(folder)): run for place in places for run in directory.all_runs(place)}
