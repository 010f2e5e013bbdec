"""A run's `evaluation.json`: fresh games with its best weights, played when it had finished."""

import msgspec

from dqn_tui.runs import files
from dqn_tui.runs.directory import Run


class FinalEvaluation(msgspec.Struct, frozen=True):
    trained_steps: int  # it no longer counts if the run has gone on since
    weights_step: int
    mean: float
    scores: tuple[float, ...]


def write(run: Run, evaluation: FinalEvaluation) -> None:
    with files.replacing(run.final_evaluation) as partial:
        partial.write_bytes(msgspec.json.encode(evaluation))


def read(run: Run) -> FinalEvaluation | None:
    """One that is lost or damaged can be played again, so that is no fault."""
    try:
        return msgspec.json.decode(run.final_evaluation.read_bytes(), type=FinalEvaluation)
    except OSError, msgspec.DecodeError, UnicodeDecodeError:
        return None
