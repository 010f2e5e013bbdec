"""`--from AGENT`: a new run keeps a copy of those weights, and its trainer takes the layers that fit."""

import os
from pathlib import Path

import msgspec

from dqn_tui.agents import foreign, loading
from dqn_tui.config.plugins import Plugin
from dqn_tui.config.settings import Settings
from dqn_tui.runs import directory, launch, standing, tensorfile, weights
from dqn_tui.runs.directory import Run
from dqn_tui.text import units
from dqn_tui.text.errors import UserError


def train(
    typed: str, settings: Settings, run_dir: Path | None, code: tuple[Plugin, ...], label: str | None
) -> launch.Claim | Run:
    """As `launch.train`. Given again, the same command continues its run, whatever became of the agent."""
    name = units.printable(typed)
    if run_dir and (run := Run(run_dir)).exists():
        began = standing.whole_header(run.initial_weights, verify=False)
        if began and began.parent and began.parent.run == name:
            return launch.train(settings, run_dir, code, label)
        if began or run.states():
            raise UserError(f"{run} holds a run that did not begin from {name}; give another --run-dir.")

    # No layer is run here, so the agent's plug-ins are not needed.
    path = loading.find(typed).path
    header, tensors = foreign.layers(path, settings.game) if foreign.recognises(path) else weights.read(path)
    header = msgspec.structs.replace(header, step=0, parent=weights.Parent(name, header.step))
    # Not a live run of the same settings, which `launch.train` would attach to.
    paths = (run.path for run in directory.named_like(launch.usual_name(settings)))
    run_dir = run_dir or next(path for path in paths if not os.path.lexists(path))
    target = launch.train(settings, run_dir, code, label)
    if not isinstance(target, launch.Claim):
        raise UserError(f"{target} holds a run that did not begin from {name}; give another --run-dir.")
    try:
        target.run.checkpoints.mkdir(exist_ok=True)
        tensorfile.write(target.run.initial_weights, header, tensors)
    except BaseException:
        target.undo()
        raise
    return target
