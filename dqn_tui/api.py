"""Training, playing and reading histories from Python."""

import os
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dqn_tui.atari import games
from dqn_tui.config import catalogue, extras, plugins, presets, reading
from dqn_tui.runs import launch, link, mirroring
from dqn_tui.runs.messages import Command, State
from dqn_tui.runs.progress import Printer
from dqn_tui.text.errors import UserError, blaming_plugins

if TYPE_CHECKING:
    import pandas as pd

    from dqn_tui.agents.trained import TrainedAgent

type Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def _paths(files: Files) -> Sequence[str | os.PathLike[str]]:
    return [files] if isinstance(files, str | os.PathLike) else files


def _read(files: Files) -> tuple[plugins.Plugin, ...]:
    return plugins.read(_paths(files))


def train(
    game: str,
    *,
    run_dir: str | os.PathLike[str] | None = None,
    name: str | None = None,
    progress: bool = True,
    plugin: Files = (),
    wandb: str | None = None,
    **settings: object,
) -> Path:
    """Train as `dqn-tui --headless` does, and give the run's directory when it has finished or stopped.

    The trainer is a process of its own, so the caller's signals, threads and memory are left alone.
    An interrupt saves and stops it. A refusal or a crash raises `UserError`.
    """
    code, project = _read(plugin), None
    if wandb is not None:
        project = mirroring.checked(wandb) if wandb else mirroring.OFF
    values = reading.read_table(settings, "train()", catalogue.with_plugins(code).fields) | {
        "game": games.find(game)
    }
    chosen = presets.build(values, code)
    presets.check_used(code, [chosen])
    target = launch.train(chosen, None if run_dir is None else Path(run_dir).expanduser(), code, name)
    if isinstance(target, launch.Claim):
        mirroring.choose(target.run, project)
        run, trainer = target.run, target.spawn()
    else:
        mirroring.refuse_change(target, project)
        run, trainer = target, None
    printer = Printer(chosen, f"Run directory: {run}\n", lambda text: print(text, end="", flush=True))
    try:
        while (status := link.status_of(run)).state.alive:
            if progress:
                printer.show(status)
            time.sleep(0.1)
    except KeyboardInterrupt:
        if trainer:
            link.send(run, Command("stop"))
            trainer.wait()
        raise
    if trainer and trainer.wait() == launch.REFUSED and isinstance(target, launch.Claim):
        target.undo()
    if status.state is State.CRASHED:
        raise UserError(status.problem)
    if progress:
        printer.show(status)
    return run.path


def load_agent(
    path: str | os.PathLike[str], game: str | None = None, *, seed: int | None = None, plugin: Files = ()
) -> TrainedAgent:
    """A run or `RUN@2M`, a weights file, or with `game`, a DQN of SB3 or CleanRL. `seed` seeds ε-greedy."""
    from dqn_tui.agents import loading
    from dqn_tui.agents.trained import TrainedAgent

    if (source := loading.find(os.fspath(path))).note:
        warnings.warn(source.note, stacklevel=2)
    weights = loading.read(source, games.find(game) if game else None, _read(plugin))
    with blaming_plugins():
        return TrainedAgent(weights, seed)


def history(*runs: Files) -> pd.DataFrame:
    """Every row of the histories of some runs, sweeps or folders of them, or with none, of ./runs."""
    extras.require("pandas", "history()")
    from dqn_tui.report import frame
    from dqn_tui.sweeps import places

    return frame.history(places.folders(path for given in runs for path in _paths(given)))
