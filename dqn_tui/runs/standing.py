"""Which of its weights a run stands for, when it is named as an agent."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from dqn_tui.runs import metrics, set_aside, weights
from dqn_tui.runs.directory import Run
from dqn_tui.text import units
from dqn_tui.text.errors import Damaged, UserError


class Choice(NamedTuple):
    path: Path
    step: int
    reason: str
    trained_steps: int  # the step of its latest weights


def whole_header(path: Path, verify: bool = True) -> weights.Header | None:
    """None if the file is missing or damaged. `verify` checks the tensors too."""
    with contextlib.suppress(Damaged):
        if path.exists():
            return weights.read(path, header_only=not verify).header
    return None


def weights_files(run: Run) -> dict[Path, int]:
    """With their steps. `latest.safetensors` comes first."""
    named = (run.latest_weights, run.best_weights)
    steps = {path: header.step for path in named if (header := whole_header(path, verify=False))}
    return steps | run.numbered("saved-*.safetensors") | run.snapshots()


def newest(run: Run, verify: bool = True) -> tuple[Path, weights.Header]:
    """The whole weights of the latest step, from whichever file has them. `verify` checks the tensors."""
    steps = weights_files(run) | run.states()
    # In a fork, only these are sure to have its own settings, and not its parent's.
    own = {run.latest_weights, *run.states()}
    for path in sorted(steps, key=lambda path: (-steps[path], path not in own)):
        if header := whole_header(path, verify):
            return path, header
    if steps or run.latest_weights.exists() or run.best_weights.exists():
        raise UserError(f"No weights in {run.checkpoints} are whole; restore a backup.")
    raise UserError(f"{run} has no weights yet; wait until it has started.")


def choose(run: Run) -> Choice:
    """Its best weights if its latest were evaluated and lost, and otherwise its latest."""
    (path, latest), best = newest(run), whole_header(run.best_weights)
    mean = next((row.mean for row in metrics.evaluations(run.history) if row.step == latest.step), None)
    best_mean = best.evaluation_mean if best else None
    choice = Choice(path, latest.step, "the run's latest weights", latest.step)
    if best and best.step == latest.step:
        choice = choice._replace(reason="the run's latest weights, which are also its best")
    elif mean is None:
        choice = choice._replace(reason="the run's latest weights, which training has not evaluated")
    elif best and best_mean is not None and mean < best_mean:
        reason = (
            f"the run's best weights, which scored {units.score(best_mean)} in training, "
            f"against {units.score(mean)} for its latest, of step {latest.step:,}"
        )
        choice = Choice(run.best_weights, best.step, reason, latest.step)
    step, folder = set_aside.newest(run)
    later = f"; a resume passed over those of step {step:,}, in {folder}" if step > latest.step else ""
    return choice._replace(reason=choice.reason + later)
