"""The ladder from compiled graphs down to eager rounds, on simulated graphs and with planted faults."""

import pytest
import torch

from dqn_tui.devices import compiler
from dqn_tui.devices.accelerator import Mode
from tests import harness
from tests.devices import rounds

STEPS = 150


@pytest.fixture(autouse=True)
def _simulated(monkeypatch):
    rounds.simulate_cuda(monkeypatch)
    monkeypatch.setattr(compiler, "compiled", lambda function: function)
    monkeypatch.setattr(compiler, "settle", lambda agent: None)


def small(**changes):
    return harness.small(**{"compile": True, "precision": "float32", "target_period_steps": 20} | changes)


def assert_as_eager(fast, prepare=lambda loop: None, **changes):
    eager = rounds.trained(small(compile=False, **changes), STEPS, prepare=prepare)
    assert eager.said == []
    assert fast.loop.update_count == eager.loop.update_count > 0
    harness.assert_same_tensors(fast.agent.state_dict(), eager.agent.state_dict())


@pytest.mark.parametrize("variant", ["nature", "fast", "everything"])
def test_checked_graphs_give_the_weights_of_eager_rounds(variant):
    fast = rounds.trained(small(**harness.VARIANTS[variant]), STEPS, as_on_gpu=True)
    assert fast.said == ["Updates run compiled and as CUDA graphs, and agree with the eager ones."]
    assert_as_eager(fast, **harness.VARIANTS[variant])


def test_without_a_compiler_it_trains_and_says_so(monkeypatch):
    def refuse(function):
        raise RuntimeError("No working C++ compiler found\nand much more")

    monkeypatch.setattr(compiler, "compiled", refuse)
    fast = rounds.trained(small(), STEPS)
    assert fast.said == [
        "Compiling failed (No working C++ compiler found), so training goes on eagerly, and slower."
    ]
    assert_as_eager(fast)


@pytest.mark.parametrize(
    ("method", "fault", "named"),
    [
        ("update", lambda _: lambda batch, outputs: torch.zeros_like(batch.returns), "online.network.conv1"),
        ("target_pass", lambda real: lambda batch: real(batch) + 10, "online.network.conv1"),
        ("q_values", lambda real: lambda *inputs: real(*inputs) * torch.nan, "the Q-values"),
    ],
)
def test_a_compiler_that_computes_something_else_is_dropped(monkeypatch, method, fault, named):
    monkeypatch.setattr(compiler, "compiled", lambda real: fault(real) if real.__name__ == method else real)
    fast = rounds.trained(small(), STEPS, as_on_gpu=True)
    assert fast.accelerator.mode == Mode(captured=True)
    [said] = fast.said
    assert f"a round differs from the eager one in {named}" in said
    assert said.endswith("so training goes on as CUDA graphs, and slower.")
    assert_as_eager(fast)


def test_a_part_that_waits_for_the_device_is_not_captured():
    def waiting(loop):
        loop.agent.reward.register_forward_hook(lambda _, __, rewards: rewards + 0 * rewards.sum().item())

    fast = rounds.trained(small(), STEPS, as_on_gpu=True, prepare=waiting)
    assert fast.accelerator.mode == Mode(compiled=True)
    assert "failed (operation not permitted when stream is capturing), so training" in fast.said[0]
    assert_as_eager(fast)


def test_a_graph_that_keeps_its_first_input_is_dropped(monkeypatch):
    monkeypatch.setattr(rounds.Recording, "replay", lambda self: None)
    fast = rounds.trained(small(compile=False), STEPS, as_on_gpu=True)
    assert fast.accelerator.mode == Mode()
    assert "a round differs from the eager one" in fast.said[0]
    assert_as_eager(fast)


def test_a_python_number_that_a_part_changes_ends_the_graphs(monkeypatch):
    def schedule(self, step):
        self.td_error_clip = 1.0 if step < 120 else 1e-4

    monkeypatch.setattr(type(harness.loop_for(small()).agent.online.head), "after_round", schedule)
    fast = rounds.trained(small(), STEPS, as_on_gpu=True)
    assert fast.accelerator.mode == Mode()
    assert fast.said[1].startswith("A part changes online.head.td_error_clip, which is not a tensor")
    assert_as_eager(fast)
