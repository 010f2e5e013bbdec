"""From what a user typed as AGENT to weights that can be played."""

import os
from pathlib import Path

from dqn_tui.agents import foreign
from dqn_tui.runs import directory, weights
from dqn_tui.runs.weights import Weights
from dqn_tui.text.errors import UserError

BUNDLED = "bundled"  # as an AGENT
BUNDLED_FILE = Path(__file__).with_name("SpaceInvaders.safetensors")


def find(typed: str | None) -> Path:
    """A file, a run's best weights, or the agent that comes with dqn-tui."""
    if typed and (
        os.path.isfile(path := os.path.expanduser(typed))  # noqa: PTH111, PTH113
        or typed.endswith((".safetensors", *foreign.SUFFIXES))
    ):
        return Path(path)
    if typed == BUNDLED and not directory.named(typed):
        return BUNDLED_FILE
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
        name, fix = (
            ("The bundled agent", "name another") if path == BUNDLED_FILE else (path, "leave out --game")
        )
        raise UserError(f"{name} was trained on {agent.header.game}, not {game}; {fix}.")
    return agent
