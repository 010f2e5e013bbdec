"""From what a user typed as AGENT to weights that can be played."""

import os
from pathlib import Path

from dqn_tui.errors import UserError
from dqn_tui.jobs import foreign
from dqn_tui.runs import directory, weights
from dqn_tui.runs.weights import Weights


def find(typed: str | None) -> Path:
    """A file, or a run's best weights."""
    if typed and (
        os.path.isfile(path := os.path.expanduser(typed))  # noqa: PTH111, PTH113
        or typed.endswith((".safetensors", *foreign.SUFFIXES))
    ):
        return Path(path)
    return best_of(directory.find(typed, lambda run: run.latest_weights.exists(), "run with weights"))


def best_of(run: directory.Run) -> Path:
    """Its latest weights, if it has had no evaluation."""
    if not run.best_weights.exists() and not run.latest_weights.exists():
        raise UserError(f"{run} has no weights yet; wait until it has started.")
    return run.best_weights if run.best_weights.exists() else run.latest_weights


def read(path: Path, game: str | None) -> Weights:
    if path.suffix.lower() in foreign.SUFFIXES:
        return foreign.read(path, game)
    agent = weights.read(path)
    if game not in (None, agent.header.game):
        raise UserError(f"{path} was trained on {agent.header.game}, not {game}; leave out --game.")
    return agent
