"""Where a fork began: `origin.json`, which is read without opening any weights."""

import msgspec

from dqn_tui.runs import files
from dqn_tui.runs.directory import Run


class Origin(msgspec.Struct, frozen=True):
    """Up to `step`, the fork's history is a copy of its parent's. With `--from`, that step is 0."""

    parent: str  # its absolute path, or what followed --from; it may have been moved or deleted since
    step: int
    seconds: float = 0  # of training, at that step


def origin(run: Run) -> Origin | None:
    """None unless the run is a fork, or began from the weights of another agent."""
    return files.read_json(run.origin_file, Origin)


def write(run: Run, origin: Origin) -> None:
    files.write_json(run.origin_file, origin)
