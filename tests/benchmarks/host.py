"""The host's own work in a GPU's round, measured without a GPU: `python -m tests.benchmarks.host [PRESET]`.

A real trainer runs on simulated graphs whose replays do nothing. The wait for the emulators is left out,
and so is the time that CUDA's calls would take.
"""

import sys
import time
from pathlib import Path
from types import SimpleNamespace

import ale_py
import pytest

from dqn_tui.config import presets
from dqn_tui.devices.accelerator import Accelerator
from dqn_tui.runs import launch
from dqn_tui.trainer import startup
from dqn_tui.trainer.reporter import Reporter
from dqn_tui.trainer.trainer import Trainer
from tests.benchmarks import turns
from tests.devices import rounds

ROUNDS = 256
emulating = []


def timed(method):
    def call(*arguments):
        start = time.perf_counter()
        result = method(*arguments)
        emulating.append(time.perf_counter() - start)
        return result

    return call


def milliseconds_a_round(trainer):
    emulating.clear()
    start = time.perf_counter()
    for _ in range(ROUNDS):
        trainer.tick()
    return 1000 * (time.perf_counter() - start - sum(emulating)) / ROUNDS


if __name__ == "__main__":
    values = {"game": "SpaceInvaders", "preset": [*sys.argv[1:], "nature"][0], "warmup_steps": 500}
    settings = presets.build(values | {"device": "cpu", "compile": False, "held_out_states": 1, "threads": 1})
    with turns.scratch(), pytest.MonkeyPatch.context() as patch:
        rounds.simulate_cuda(patch)
        gpu = SimpleNamespace(on_gpu=True)
        patch.setattr(startup, "Accelerator", lambda loop, _, notify: Accelerator(loop, gpu, notify))
        for name in ("send", "recv"):
            patch.setattr(ale_py.AtariVectorEnv, name, timed(getattr(ale_py.AtariVectorEnv, name)))
        run = launch.train(settings, Path("run")).run
        trainer = Trainer(run, settings, reporter := Reporter(run))
        while "Updates run as CUDA graphs" not in (notice := reporter.server.status.notices[-1].text):
            assert "slower" not in notice, notice
            trainer.tick()
        patch.setattr(rounds.Recording, "replay", lambda self: None)
        print(f"{turns.spread([milliseconds_a_round(trainer) for _ in range(9)], '.3f')} ms a round")
