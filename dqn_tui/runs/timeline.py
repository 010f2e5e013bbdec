"""A run's weights along its way, and `RUN@2M`, `RUN@best` and `RUN@latest`, which name them."""

import contextlib
from pathlib import Path
from typing import Literal

from dqn_tui.runs import directory, standing
from dqn_tui.runs.directory import Run
from dqn_tui.runs.standing import Choice
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

type Moment = int | Literal["best", "latest"]


def split(typed: str | None) -> tuple[str | None, Moment | None]:
    """The run and the moment in `RUN@MOMENT`. A run's own name may have an `@`, and `@best` names no run."""
    if typed is None or "@" not in typed or directory.named(typed):
        return typed, None
    name, _, moment = typed.rpartition("@")
    match moment.strip().lower():
        case "best" | "latest" as word:
            return name or None, word
    with contextlib.suppress(ValueError):
        if (step := units.parse_count(moment)) >= 0:
            return name or None, step
    if name and not directory.named(name):
        return typed, None
    raise UserError(f"After @ comes best, latest or a step such as 2M, not {moment[:40]!r}.")


def kept(run: Run) -> dict[int, Path]:
    """A weights file for each step that has one, in order. Their tensors have not been checked."""
    paths = standing.weights_files(run)
    steps = {step: path for path, step in reversed(paths.items())}
    states = run.states()
    for path, step in states.items():
        if step == max(states.values()):  # which has the latest weights, if their own file has gone
            steps.setdefault(step, path)
    return dict(sorted(steps.items()))


def choose(run: Run, moment: Moment) -> Choice:
    """For a step, the whole weights that are nearest to it."""
    path, latest = standing.newest(run, verify=moment == "latest")
    if moment == "latest":
        return Choice(path, latest.step, "the run's latest weights", latest.step)
    if moment == "best":
        return _best(run, latest.step)
    for step, path in sorted(kept(run).items(), key=lambda pair: abs(pair[0] - moment)):
        if standing.whole_header(path):
            reason = (
                "the weights that the run kept"
                if step == moment
                else f"the nearest to {moment:,} that the run kept"
            )
            return Choice(path, step, reason, latest.step)
    raise UserError(f"No weights in {run.checkpoints} are whole; restore a backup.")


def _best(run: Run, trained_steps: int) -> Choice:
    if not (best := standing.whole_header(run.best_weights)):
        cause = "its file is damaged" if run.best_weights.exists() else "none of its evaluations has ended"
        raise UserError(f"{run} has no best weights, since {cause}; name a step, or @latest.")
    scored = (
        ""
        if best.evaluation_mean is None
        else f", which scored {units.score(best.evaluation_mean)} in training"
    )
    return Choice(run.best_weights, best.step, f"the run's best weights{scored}", trained_steps)


def note(run: Run, moment: Moment | None, step: int) -> str:
    """That `step` is not the one asked for. A snapshot may be a few steps late, at the end of a round."""
    if isinstance(moment, int) and not (step >= moment and units.count(step) == units.count(moment)):
        return f"{run} kept no weights of step {moment:,}; the nearest are those of step {step:,}."
    return ""
