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
    for path in (*later, run.metrics):
        if path.exists():
            _copy(path, folder)
    return folder


def _copy(path: Path, folder: Path) -> None:
    """A run can reach one step twice, with other weights, so a name that is taken gets a number."""
    folder.mkdir(parents=True, exist_ok=True)
    data, target, number = path.read_bytes(), folder / path.name, 1
    while target.exists():
        if target.read_bytes().startswith(data):  # the same file, or the history before a resume cut it
            return
        number += 1
        target = folder / f"{path.stem}-{number}{path.suffix}"
    with files.replacing(target) as partial:
        partial.write_bytes(data)
