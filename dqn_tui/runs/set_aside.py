"""Keeping what a resume passes over, so that going back to a checkpoint destroys no weights or history."""

import contextlib
from pathlib import Path

from dqn_tui.runs import files, weights
from dqn_tui.runs.directory import Run
from dqn_tui.text.errors import Damaged


def weights_after(run: Run, step: int) -> dict[Path, int]:
    """The run's whole weights files of later steps, with their steps."""
    found = {}
    for path in run.checkpoints.glob("*.safetensors"):
        with contextlib.suppress(Damaged):
            if weights.read(path, header_only=True).header.step > step:
                found[path] = weights.read(path).header.step
    return found


def keep_all_after(run: Run, step: int) -> Path | None:
    """Copy any weights of later steps, and the history, to a folder where nothing is overwritten."""
    if not (later := weights_after(run, step)):
        return None
    folder = run.set_aside / f"step-{max(later.values()):012d}"
    for path in later:
        files.keep(path.read_bytes(), folder / path.name)
    if run.history.exists():
        files.keep(run.history.read_bytes(), folder / run.metrics.name)
    return folder


def newest(run: Run) -> tuple[int, Path | None]:
    """The step and the folder of the newest weights that were set aside."""
    folders = [folder for folder in run.set_aside.glob("step-*") if folder.name[5:].isdecimal()]
    return (int(max(folders).name[5:]), max(folders)) if folders else (0, None)
