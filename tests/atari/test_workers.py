"""Games in worker processes, each with a spare."""

import numpy as np
import pytest

from dqn_tui.atari.emulator import Emulator
from dqn_tui.atari.protocol import Protocol
from dqn_tui.text.errors import UserError

PROTOCOL = Protocol(noop_max=0, max_frames=600)


def play(emulator, steps=400):
    rng = np.random.default_rng(0)
    return [emulator.reset([1]), *(emulator.step(rng.integers(4, size=3)) for _ in range(steps))]


def test_workers_play_the_games_of_the_native_emulator_and_end_with_it():
    emulator = Emulator("Breakout", PROTOCOL, 4, count=3, cores=2, workers=True)
    expected = play(Emulator("Breakout", PROTOCOL, 4, count=3))
    assert sum(step.game_over.sum() for step in expected) > 0
    assert sum(step.ended.sum() for step in expected) >= 6
    for _ in range(2):
        np.testing.assert_equal(play(emulator), expected)

    processes = emulator._env.processes
    processes[0].kill()
    with pytest.raises(UserError, match="An emulator's process was killed"):
        play(emulator)
    del emulator
    assert processes[1].wait(30) == 0
