"""What a fork owes to its parent, which decides what other runs it may be averaged with."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from dqn_tui.config import presets
from dqn_tui.runs import lineage, metrics
from dqn_tui.runs.directory import Run
from dqn_tui.runs.lineage import Origin
from dqn_tui.text.errors import UserError

_FIRST_ROWS, _FIRST_BYTES = 10, 20_000


class Fork(NamedTuple):
    origin: Origin
    past: tuple[object, ...]  # equal for forks at one step of runs that differ only in game and seed
    # Equal for forks that go back to one run, and so are not independent, whatever their seeds.
    # None for a run that took only weights, with --from.
    root: bytes | None


def _first_rows(run: Run, step: int) -> bytes:
    """They hold times to the millisecond, so they tell a run from any other, wherever it is moved."""
    rows = metrics.Reader(run).new_rows(_FIRST_BYTES)[:_FIRST_ROWS]
    return msgspec.json.encode([row for row in rows if row.step <= step])


def read(run: Run, others: Sequence[Run], descendants: Sequence[Path] = ()) -> Fork | None:
    """None unless it is a fork. Its parent is looked for among `others`, and then where it was."""
    if not (origin := lineage.origin(run)):
        return None
    if not origin.step:
        return Fork(origin, (origin.parent,), None)
    root, was, line = _first_rows(run, origin.step), Path(origin.parent), [*descendants, run.path.resolve()]
    for parent in (*(other for other in others if other.path.name == was.name), Run(was)):
        with contextlib.suppress(UserError, OSError):
            if parent.path.resolve() not in line and _first_rows(parent, origin.step) == root:
                earlier, trained = read(parent, others, line), presets.experiment(parent.settings())
                return Fork(origin, (origin.step, trained, earlier and earlier.past), root)
    return Fork(origin, (origin.step, origin.parent), root)  # how it began is unknown, so it stands alone
