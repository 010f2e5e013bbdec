"""A run's `evaluation.json`: fresh games under its own protocol, with the weights that it stood for."""

import msgspec

from dqn_tui.runs import files
from dqn_tui.runs.directory import Run


class FinalEvaluation(msgspec.Struct, frozen=True):
    trained_steps: int  # it no longer counts if the run has gone on since
    weights_step: int
    mean: float
    scores: tuple[float, ...]
    cut: int | None = None  # games that reached the frame limit; format 1 has neither this nor the protocol
    protocol: str | None = None


def write(run: Run, evaluation: FinalEvaluation) -> None:
    files.write_json(run.final_evaluation, evaluation)


def read(run: Run) -> FinalEvaluation | None:
    """One that is lost or damaged can be played again, so that is no fault."""
    return files.read_json(run.final_evaluation, FinalEvaluation)


def offer(run: Run, evaluation: FinalEvaluation) -> bool:
    """Keep it, unless the run has one of the same weights, or later ones, that rests on more games."""
    if old := read(run):
        ranks = [(each.trained_steps, len(each.scores)) for each in (old, evaluation)]
        other_weights = (
            old.trained_steps == evaluation.trained_steps and old.weights_step != evaluation.weights_step
        )
        if ranks[0] > ranks[1] and not other_weights:
            return False
    write(run, evaluation)
    return True
