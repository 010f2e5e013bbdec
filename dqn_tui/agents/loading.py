"""From what a user typed as AGENT to weights that can be played."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dqn_tui.agents import foreign
from dqn_tui.config import importing, plugins
from dqn_tui.config.plugins import Plugin
from dqn_tui.runs import directory, weights
from dqn_tui.runs.weights import Weights
from dqn_tui.text.errors import UserError

BUNDLED = "bundled"  # as an AGENT
BUNDLED_FILE = Path(__file__).with_name("SpaceInvaders.safetensors")


class Source(NamedTuple):
    path: Path
    plugin_folder: Path | None = None  # the run's own copies, if the weights were named by their run


def find(typed: str | None) -> Source:
    """A file, a run's best weights, or the agent that comes with dqn-tui."""
    if typed and (
        os.path.isfile(path := os.path.expanduser(typed))  # noqa: PTH111, PTH113
        or typed.endswith((".safetensors", *foreign.SUFFIXES))
    ):
        return Source(Path(path))
    if typed == BUNDLED and not directory.named(typed):
        return Source(BUNDLED_FILE)
    return best_of(directory.find(typed, lambda run: run.latest_weights.exists(), "run with weights"))


def best_of(run: directory.Run) -> Source:
    """Its latest weights, if it has had no evaluation."""
    if not run.best_weights.exists() and not run.latest_weights.exists():
        raise UserError(f"{run} has no weights yet; wait until it has started.")
    return Source(run.best_weights if run.best_weights.exists() else run.latest_weights, run.plugins)


def read(source: Source, game: str | None, code: Sequence[Plugin] = ()) -> Weights:
    """Also loads their plug-ins, if those came in `code`, or are a run's that this account started."""
    path, folder = source
    agent = foreign.read(path, game) if foreign.recognises(path) else weights.read(path)
    if game not in (None, agent.header.game):
        name, fix = (
            ("The bundled agent", "name another") if path == BUNDLED_FILE else (path, "leave out --game")
        )
        raise UserError(f"{name} was trained on {agent.header.game}, not {game}; {fix}.")
    owner = folder.parent if folder else path
    importing.load(plugins.authorise(owner, agent.header.architecture.plugins, code, folder))
    return agent
