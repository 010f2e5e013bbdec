"""The runs in some folders."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from dqn_tui.runs.directory import Run
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

_DEPTH = 4  # of folders


def _walk(folder: Path) -> Iterator[Run]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        run = Run(Path(parent))
        is_run = (run.metrics.name in names or run.metrics_copy.name in names) and (
            run.config.name in names or run.exists()
        )
        if is_run:
            yield run
        deep = len(run.path.parts) - len(folder.parts) >= _DEPTH
        folders[:] = [] if is_run or deep else sorted(name for name in folders if not name.startswith("."))


def runs_in(folders: Sequence[Path]) -> list[Run]:
    """Each once, however many of the folders hold it. A folder may itself be a run."""
    found: dict[Path, Run] = {}
    for folder in folders:
        if not (runs := list(_walk(folder))):
            shown = units.printable(str(folder))
            raise UserError(f"There are no runs in {shown}; `dqn-tui sweep` makes some.")
        for run in runs:
            found.setdefault(run.path.resolve(), run)
    return list(found.values())


def name(run: Run, folders: Sequence[Path]) -> str:
    """Its path, which starts inside the folder if there is only one."""
    path = run.path.relative_to(folders[0]) if len(folders) == 1 else run.path
    return units.printable(str(path) if path.name else run.path.resolve().name)
