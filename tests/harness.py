"""Small runs, in this process and as real ones."""

import contextlib
import io
import json
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pytest
import torch

from dqn_tui.atari.emulator import Emulator
from dqn_tui.atari.protocol import Protocol
from dqn_tui.cli import main
from dqn_tui.config import importing, presets
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.fields import typed
from dqn_tui.devices import hardware, placement, precision
from dqn_tui.dqn.loop import Loop
from dqn_tui.dqn.q_network import QNetwork
from dqn_tui.runs import link, tensorfile, weights
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import Command
from tests.forked import Forked

COMMAND = [sys.executable, "-m", "dqn_tui"]
SMALL = {
    "game": "Breakout",
    "device": "cpu",
    "compile": False,
    "threads": 1,
    "envs": 2,
    "batch_size": 4,
    "update_period_steps": 8,
    "warmup_steps": 100,
    "replay_capacity": 1000,
    "held_out_states": 4,
    "max_game_frames": 400,
    "eval_period_steps": 0,
    "eval_episodes": 2,
    "eval_max_frames": 200,
}
VARIANTS = {
    **{name: {"preset": name} for name in presets.PRESETS},
    "no replay": {"replay": False, "batch_size": 8},
    "no target": {"target_network": False},
    "linear": {"network": "linear", "clip_rewards": False},
    "everything": {
        "preset": "rainbow",
        "network": "recurrent",
        "frame_stack": 1,
        "sequence_steps": 3,
        "layer_norm": True,
        "centred_input": True,
        "munchausen": 0.9,
        "hold_max_steps": 5,
        "optimiser": "rmsprop",
        "rate_halving_steps": 100,
    },
}
started = []
_emulators = {}


def _small(changes):
    chosen = presets.PRESETS[changes.get("preset", "nature")] | changes
    periods = {
        "epsilon_decay_steps": chosen.get("exploration", "held") in ("epsilon_greedy", "held"),
        "target_period_steps": chosen.get("target_network", 1),
    }
    return SMALL | {name: 100 for name, used in periods.items() if used} | changes


def small(code=(), **changes):
    importing.load(code)
    return presets.build(_small(changes), code)


def flags(**changes):
    return [word for name, value in _small(changes).items() for word in typed(name, value).split()]


def cli(*arguments):
    started.append(process := Forked(arguments, apart=True))
    out, err = process.communicate()
    return subprocess.CompletedProcess(arguments, process.returncode, out, err)


def call(*arguments):
    """As `cli`, but in this process, which has PyTorch loaded already. Not for commands that train."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch("sys.argv", ["dqn-tui", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    return subprocess.CompletedProcess(arguments, ending.value.code, out.getvalue(), err.getvalue())


def store_agent(path="agent.safetensors", game="Breakout", actions=4, frames=400, **shape):
    """An untrained agent whose Q-values differ from state to state."""
    shape = Architecture(actions=actions, **shape)
    torch.manual_seed(0)
    tensors = {name: (tensor * 2.5).numpy() for name, tensor in QNetwork(shape).state_dict().items()}
    tensorfile.write(Path(path), weights.Header(game, Protocol(max_frames=frames), shape, 1234), tensors)
    return Path(path)


def start(*arguments, **options):
    """With options, which are those of `subprocess.Popen`, it starts from nothing."""
    usual = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command = [*COMMAND, *map(str, arguments)]
    started.append(subprocess.Popen(command, **usual | options) if options else Forked(arguments))
    return started[-1]


def start_run(**changes):
    """A headless trainer in ./run."""
    return start(*flags(**changes), "--run-dir", "run"), Run(Path("run"))


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def wait_for_state(run, state):
    return wait_for(lambda: run.exists() and (status := run.status()).state is state and status)


def send(run, verb):
    return link.send(run, Command(verb))


def rows(run, kind=None):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    found = [json.loads(line, parse_constant=refuse) for line in run.metrics.read_text().splitlines()]
    return [row for row in found if kind in (None, row["kind"])]


def emulator_for(settings):
    return Emulator(
        settings.game, Protocol.of(settings, settings.max_game_frames), settings.frame_stack, settings.envs
    )


def shared_emulator(settings):
    """Loading a game is slow, so loops that play one after another can use the same emulator."""
    key = (
        settings.game,
        Protocol.of(settings, settings.max_game_frames),
        settings.frame_stack,
        settings.envs,
    )
    if key not in _emulators:
        _emulators[key] = emulator_for(settings)
    return _emulators[key]


def hardware_for(settings):
    return hardware.choose(settings.device, settings.precision, settings.threads)


def loop_for(settings, journal=lambda row, rewards: None, actions=4):
    """A loop whose games, Breakout's by default, have not started."""
    host = hardware_for(settings)
    online = precision.move(placement.initial_q_network(settings, actions), host.device, host.dtype)
    return Loop(placement.make_agent(settings, online), journal)


def started_loop(settings, journal=lambda row, rewards: None):
    loop = loop_for(settings, journal)
    loop.start(emulator_for(settings))
    return loop


def train_until(loop, step, play_round=None):
    while loop.step < step:
        (play_round or loop.play_round)()


def all_transitions(replay):
    """Oldest first, as one minibatch."""
    batches = replay.at(torch.arange(int(replay.size))[None].to(replay.device))
    return type(batches)(*(field[0] for field in batches))


def assert_same_tensors(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name in ours:
        assert torch.equal(torch.as_tensor(ours[name]).cpu(), torch.as_tensor(theirs[name]).cpu()), name


def assert_refused(result, *words):
    assert result.returncode == 2, result.stderr
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for word in words:
        assert word in result.stderr
