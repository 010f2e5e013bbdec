"""Every round is one graph to the compiler, and needs no value from the device."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves

from dqn_tui.config import presets
from dqn_tui.devices import compiler, placement, precision, threads
from dqn_tui.devices.hardware import CPU
from dqn_tui.dqn.agent import Agent
from dqn_tui.dqn.loop import draw
from tests import harness
from tests.devices import rounds

META = torch.device("meta")


@pytest.fixture
def _without_code_generation(monkeypatch):
    """Tracing is what can break. Making kernels would take a minute for each preset."""
    monkeypatch.setattr(compiler, "compiled", partial(compiler.compiled, backend="eager"))
    yield
    torch.compiler.reset()


@pytest.mark.usefixtures("_without_code_generation")
@pytest.mark.parametrize("preset", presets.PRESETS)
def test_a_round_compiles_whole_and_once(monkeypatch, preset):
    monkeypatch.setattr(compiler, "settle", lambda agent: None)
    short = {"sequence_steps": 2} if preset == "drqn" else {}
    fast = rounds.trained(
        harness.small(preset=preset, batch_size=2, target_period_steps=55, compile=True, **short), 108
    )
    assert fast.said == ["Updates run compiled, and agree with the eager ones."]
    with torch.compiler.set_stance("fail_on_recompile"):
        harness.train_until(fast.loop, 120, fast.accelerator.play_round)

    replay, draws = fast.agent.replay, draw(np.random.default_rng(0), 2, 2)
    traced, progress = compiler.compiled(replay.sample), torch.ones(())
    torch.testing.assert_close(traced(draws, progress), replay.sample(draws, progress))


def test_a_network_runs_in_one_thread_while_another_traces():
    threads.prepare_for_compiling()
    layer, results = torch.nn.Linear(1, 1), []

    def traced(x):
        with ThreadPoolExecutor() as other:
            results.append(other.submit(layer, torch.zeros(1)).result())
        return x

    torch.fx.symbolic_trace(traced)
    assert results == [layer.bias]
    calls = [node.op for node in torch.fx.symbolic_trace(torch.nn.Sequential(layer)).graph.nodes]
    assert "call_module" in calls


class OneDevice(torch.overrides.TorchFunctionMode):
    """Refuses more than `meta` does by itself: any host tensor among the arguments, except in a copy."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        devices = {value.device for value in tree_leaves((args, kwargs)) if isinstance(value, torch.Tensor)}
        assert len(devices) <= 1, function
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    ("variant", "replay_device"), [("nature", CPU), *((variant, META) for variant in harness.VARIANTS)]
)
def test_a_round_needs_no_values_and_mixes_no_devices(variant, replay_device):
    settings = harness.small(**harness.VARIANTS[variant])
    online = precision.move(placement.initial_q_network(settings, 6), META, torch.float32)
    agent, zeros = Agent(settings, online, replay_device), torch.zeros(settings.envs)
    stacks = torch.zeros(settings.envs, settings.frame_stack, 84, 84, dtype=torch.uint8)
    with OneDevice():
        for length in range(2):
            agent.store(stacks[:, -1].contiguous(), zeros.long(), zeros, zeros.bool(), zeros.int() + length)
        agent.learn(draw(np.random.default_rng(0), 2, settings.batch_size), torch.zeros(()))
        q_values = agent.q_values(stacks, zeros.bool())
    assert (q_values.device, q_values.shape) == (META, (settings.envs, 6))
    assert {tensor.device for tensor in agent.optimiser.state_dict().values()} == {META}
