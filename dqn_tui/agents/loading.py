"""From what a user typed as AGENT to weights that can be played."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dqn_tui.agents import foreign
from dqn_tui.config import importing, plugins
from dqn_tui.config.plugins import Plugin
from dqn_tui.runs import directory, standing, timeline, weights
from dqn_tui.runs.weights import Weights
from dqn_tui.text.errors import UserError

BUNDLED = "bundled"  # as an AGENT
BUNDLED_FILE = Path(__file__).with_name("SpaceInvaders.safetensors")


class Source(NamedTuple):
    path: Path
    run: directory.Run | None = None  # if the weights were named by their run
    why: str = ""  # it stands for them
    trained_steps: int = 0  # by the run
    moment: timeline.Moment | None = None  # what followed the run's name and an @
    note: str = ""  # that these are only the nearest weights to the step that was asked for

    @property
    def plugin_folder(self) -> Path | None:
        return self.run.plugins if self.run else None


def find(typed: str | None) -> Source:
    """A file, a run or one of its moments, or the agent that comes with dqn-tui."""
    if typed and (
        os.path.isfile(path := os.path.expanduser(typed))  # noqa: PTH111, PTH113
        or typed.endswith((".safetensors", *foreign.SUFFIXES))
    ):
        return Source(Path(path))
    if typed == BUNDLED and not directory.named(typed):
        return Source(BUNDLED_FILE)
    name, moment = timeline.split(typed)
    if name and not directory.named(name) and (name == BUNDLED or os.path.isfile(name)):  # noqa: PTH113
        raise UserError(f"{name} has the weights of one moment only; leave out the @, or name a run.")
    return of_run(directory.find(name, _has_weights, "run with weights"), moment)


def _has_weights(run: directory.Run) -> bool:
    return run.latest_weights.exists() or bool(run.states())


def of_run(run: directory.Run, moment: timeline.Moment | None = None) -> Source:
    choice = standing.choose(run) if moment is None else timeline.choose(run, moment)
    note = timeline.note(run, moment, choice.step)
    return Source(choice.path, run, choice.reason, choice.trained_steps, moment, note)


def read(source: Source, game: str | None, code: Sequence[Plugin] = ()) -> Weights:
    """Also loads their plug-ins, if those came in `code`, or are a run's that this account started."""
    path, folder = source.path, source.plugin_folder
    agent = foreign.read(path, game) if foreign.recognises(path) else weights.read(path)
    if game not in (None, agent.header.game):
        name, fix = (
            ("The bundled agent", "name another") if path == BUNDLED_FILE else (path, "leave out --game")
        )
        raise UserError(f"{name} was trained on {agent.header.game}, not {game}; {fix}.")
    owner = folder.parent if folder else path
    importing.load(plugins.authorise(owner, agent.header.architecture.plugins, code, folder))
    return agent
