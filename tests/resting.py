"""Runs and sweeps that are only files, for commands that need no trainer."""

import time
from pathlib import Path

import msgspec

from dqn_tui.config import presets
from dqn_tui.runs.directory import FORMAT_VERSION, Run
from dqn_tui.runs.messages import State, Status
from dqn_tui.sweeps import grid
from dqn_tui.sweeps.directory import Plan, Sweep


def run(path, state=State.STOPPED, **status):
    made = Run(Path(path))
    made.path.mkdir(parents=True)
    made.lock.touch()
    made.write_settings(presets.build({"game": "Pong"}))
    made.write_status(Status(format_version=FORMAT_VERSION, state=state, heartbeat=time.time(), **status))
    return made


def sweep(path):
    """Of one cell, which has stopped."""
    made, cells = Sweep(Path(path)), grid.cells({"game": "Pong"}, {}, ())
    run(made.run(cells[0]).path)
    made.plan_file.write_bytes(msgspec.json.encode(Plan(tuple(cells))))
    return made
