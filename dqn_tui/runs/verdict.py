"""A run's `evaluation.json`: fresh games with its best weights, played when it had finished."""

import msgspec

from dqn_tui.runs import files
from dqn_tui.runs.directory import Run


class Verdict(msgspec.Struct, frozen=True):
    trained_steps: int  # it no longer counts if the run has gone on since
    weights_step: int
    mean: float
    scores: tuple[float, ...]


def write(run: Run, verdict: Verdict) -> None:
    with files.replacing(run.verdict) as partial:
        partial.write_bytes(msgspec.json.encode(verdict))


def read(run: Run) -> Verdict | None:
    """One that is lost or damaged can be played again, so that is no fault."""
    try:
        return msgspec.json.decode(run.verdict.read_bytes(), type=Verdict)
    except OSError, msgspec.DecodeError, UnicodeDecodeError:
        return None
