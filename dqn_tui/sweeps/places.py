"""From what a user calls runs, sweeps and folders of them, to their directories."""

import os
from collections.abc import Iterable
from pathlib import Path

from dqn_tui.runs.directory import RUNS
from dqn_tui.sweeps.directory import SWEEPS
from dqn_tui.text import units
from dqn_tui.text.errors import UserError, suggestion


def _folder(typed: str) -> Path:
    for path in (Path(os.path.expanduser(typed)), RUNS / typed, SWEEPS / typed):  # noqa: PTH111
        if os.path.isdir(path):  # noqa: PTH112
            return path
    known = (path.name for usual in (RUNS, SWEEPS) for path in usual.glob("*/"))
    hint = suggestion(Path(typed).name, known, "give a run, a sweep, or a folder of runs.")
    raise UserError(units.printable(f"{typed} is not a folder; {hint}"))


def folders(typed: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Each is a path, or a name in ./runs or ./sweeps. With none, it is ./runs."""
    return list(dict.fromkeys(_folder(os.fspath(name)) for name in list(typed) or [RUNS]))
