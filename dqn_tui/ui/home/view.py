"""Which rows the home screen shows, and in what order. It outlasts the commands that are run from there."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dqn_tui.listing.summary import MISSING, Summary, as_typed
from dqn_tui.runs.messages import Level, Verdict
from dqn_tui.text import units
from dqn_tui.ui.home.actions import Request

_UNFOLDED_RUNS = 8  # a sweep with more begins folded, or it would bury the rest
ORDERS: dict[str, Callable[[Summary], Any]] = {
    "live, then newest": lambda found: (not found.alive, -found.started),
    "by game, best first": lambda found: (
        found.is_sweep,
        not found.game,
        found.game,
        math.inf if found.score is None else -found.score,
    ),
    "by name": lambda found: name_of(found).casefold(),
}


class Row(NamedTuple):
    summary: Summary
    marked: bool = False
    in_sweep: bool = False
    folded: bool | None = None  # of a sweep that has its runs under it


def name_of(found: Summary) -> str:
    return found.label or units.printable(found.path.name)


def _with_verdict(sweep: Summary, runs: Sequence[Summary]) -> Summary:
    """A sweep's is the worst of its runs'."""
    levels = [run.verdict.level for run in runs if run.verdict]
    if not levels:
        return sweep
    worst = max(levels, key=list(Level).index)
    verdict = Verdict(worst, f"{levels.count(worst)} of the {len(runs)} runs that it has begun")
    return msgspec.structs.replace(sweep, verdict=verdict)


class View:
    def __init__(self, here: Path, display: tuple[str, ...] = ()) -> None:
        self.here = here
        self.display = display  # the flags of `dqn-tui`, which the commands with a screen are also given
        self.order, self.filter = next(iter(ORDERS)), ""
        self.go_to: Path | None = None  # where the cursor is to be put
        self.marked: list[Path] = []
        self.folded: dict[Path, bool] = {}
        self.forgotten: set[Path] = set()
        self.refused: Request | None = None  # the last command, if it was turned down

    def typed(self, found: Summary) -> str:
        return as_typed(found.path, self.here)

    def next_order(self) -> None:
        orders = list(ORDERS)
        self.order = orders[(orders.index(self.order) + 1) % len(orders)]

    def _matches(self, found: Summary) -> bool:
        if not (words := self.filter.casefold().split()):
            return True
        verdict = found.verdict.level.words if found.verdict else ""
        known = (found.label, self.typed(found), found.state, verdict, found.game, found.preset, *found.facts)
        text = " ".join(known).casefold()
        return all(word in text for word in words)

    def rows(self, summaries: Mapping[Path, Summary]) -> list[Row]:
        """A sweep's runs are under it, unless a filter or the order of scores has them among the others."""
        order, nested = ORDERS[self.order], not self.filter and "game" not in self.order
        listed = [found for found in summaries.values() if found.present or found.path not in self.forgotten]
        listed.sort(key=lambda found: (found.state == MISSING, order(found)))
        sweeps = {found.path for found in listed if found.is_sweep}
        runs_of: defaultdict[Path, list[Summary]] = defaultdict(list)
        top = []
        for found in listed:
            in_sweep = bool(sweeps) and not found.is_sweep and found.path.parent in sweeps
            if in_sweep:
                runs_of[found.path.parent].append(found)
            if not (in_sweep and nested):
                top.append(found)
        rows, marked = [], set(self.marked)
        for found in top:
            if not found.is_sweep:
                rows += [Row(found, found.path in marked)] if self._matches(found) else []
            elif self._matches(found := _with_verdict(found, runs := runs_of[found.path])):
                folded = self.folded.get(found.path, found.total > _UNFOLDED_RUNS) if nested else None
                rows.append(Row(found, found.path in marked, folded=folded))
                if folded is False:
                    runs.sort(key=lambda run: (not run.alive, name_of(run)))
                    rows += (Row(run, run.path in marked, in_sweep=True) for run in runs)
        return rows
