"""Seconds until `explain` shows its first page and its last: `python -m tests.benchmarks.explain`.

On the bundled agent, and on a `fast` run with a full replay of 1M. To spare filling that, its chunks are
copies of one that was really played.
"""

import contextlib
import os
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np

from dqn_tui.config import presets
from dqn_tui.runs import files, launch, states, tensorfile
from dqn_tui.runs.states import HistoryPosition
from dqn_tui.trainer.checkpoint import Checkpoints
from tests import harness
from tests.terminal import Terminal

FULL = 1_000_000


def full_run():
    settings = presets.build({"game": "SpaceInvaders", "preset": "fast", "device": "cpu"})
    run = launch.train(settings, Path("full")).run
    checkpoints = Checkpoints(run, settings, actions=6)
    loop = harness.loop_for(settings, checkpoints.journal, actions=6)
    loop.start(harness.emulator_for(settings))
    harness.train_until(loop, 2048)
    checkpoints.save(loop, HistoryPosition()).result()

    header, arrays = states.read(max(run.states()), settings)
    first = header.chunks[0]
    starts = range(first.end, FULL // settings.envs + 2 * first.end, first.end)
    chunks = [msgspec.structs.replace(first, start=start, end=start + first.end) for start in starts]
    for chunk in chunks:
        os.link(run.replay / first.name, run.replay / chunk.name)
    header = msgspec.structs.replace(header, step=2 * FULL, chunks=tuple(chunks))
    arrays = {**arrays, "replay.priorities": np.ones(FULL, np.float32)}
    tensorfile.write(run.checkpoints / states.name(header.step), header, arrays, files.Reason.SUPERSEDED)
    return run


def measure(agent):
    start, terminal = time.perf_counter(), Terminal("explain", agent)
    terminal.wait_for("page 0 of 9")
    opened = time.perf_counter() - start
    terminal.press("9")
    terminal.wait_for("before the step")
    print(f"{agent}: first page after {opened:.1f} s, last after {time.perf_counter() - start:.1f} s")
    terminal.press("q")
    terminal.process.wait()


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["XDG_STATE_HOME"] = folder
        for agent in ("bundled", full_run()):
            measure(agent)


if __name__ == "__main__":
    main()
