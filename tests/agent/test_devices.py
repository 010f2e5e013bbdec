"""What can be checked of the GPU path without a GPU."""

import contextlib

import numpy as np
import pytest
import torch

from dqn_tui.agent import cuda, hardware
from dqn_tui.agent.dqn import Agent
from dqn_tui.agent.hardware import CPU, Hardware
from dqn_tui.agent.staged import Staged
from dqn_tui.devices import machine
from dqn_tui.runs.chunks import Rows
from dqn_tui.text.errors import UserError
from tests import harness

META, GPU = torch.device("meta"), torch.device("cuda:0")

# CUDA has this kernel, and `meta` only the one whose rate is a Python number.
torch.library.register_fake("aten::_fused_adam_.tensor_lr", lambda *_, **__: None)


class OneDevice(torch.overrides.TorchFunctionMode):
    """Refuses more than `meta` does by itself: any host tensor among the arguments, except in a copy."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        flat = torch.utils._pytree.tree_leaves((args, kwargs))
        devices = {value.device for value in flat if isinstance(value, torch.Tensor)}
        assert len(devices) <= 1, function
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    ("variant", "dtype", "replay_device"),
    [
        ("nature", torch.float32, META),
        ("nature", torch.bfloat16, CPU),
        ("drqn", torch.float32, CPU),
        *((variant, torch.bfloat16, META) for variant in harness.VARIANTS),
    ],
)
def test_a_round_needs_no_values_and_mixes_no_devices(monkeypatch, variant, dtype, replay_device):
    monkeypatch.setattr(hardware, "place_replay", lambda *_: replay_device)
    settings = harness.small(envs=16, **harness.VARIANTS[variant])
    agent, rng = Agent(settings, 6, Hardware(META, dtype, 4), print), np.random.default_rng(0)
    stacks = torch.zeros(16, settings.frame_stack, 84, 84, dtype=torch.uint8, device=META)
    noise = agent.learner.online.draw_noise(rng, 1).to(META)
    slots = np.ones((1, 16))
    screens = np.zeros((1, 16, 84, 84), np.uint8)
    with OneDevice():
        for length in range(2):
            agent.remember(
                Rows(
                    screens,
                    *(slots.astype(kind) for kind in ["uint8", "f4", "?"]),
                    slots.astype("i4") * length,
                )
            )
        agent.learn(2, rng)
        agent.learner.copy_to_target()
        actions = agent.greedy(stacks, torch.zeros(16, dtype=torch.bool, device=META), noise)
    assert (actions.device, actions.shape, actions.dtype) == (META, (16,), torch.int64)
    assert {tensor.device for tensor in agent.learner.state().values()} == {META}


class Recorder:
    def __init__(self, error=None):
        self.error, self.captures = error, 0

    def rehearsal(self):
        return contextlib.nullcontext()

    def capture(self, work):
        self.captures += 1
        if self.error:
            raise self.error
        return work


@pytest.mark.parametrize(
    "error", [None, RuntimeError("operation not permitted when stream is capturing\nmore")]
)
def test_every_call_does_its_work_once_whether_or_not_capture_succeeds(error):
    total, said, recorder = torch.zeros(()), [], Recorder(error)
    staged = Staged(total.add_, CPU, recorder, said.append)
    for number in range(10):
        staged.load(torch.tensor(number))()
    assert (total, recorder.captures) == (45, 1)
    expected = (
        "CUDA graph capture failed (operation not permitted when stream is capturing), so training goes on"
    )
    assert [text[: len(expected)] for text in said] == [expected] * bool(error)


def test_auto_says_why_it_fell_to_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    assert (hardware.choose("auto").device, hardware.choose("auto").note) == (CPU, "CUDA finds no GPU")
    assert hardware.choose("cpu").note == ""


@pytest.mark.parametrize(
    ("device", "words"), [("cuda:1", "There is no cuda:1"), ("cuda", r"cuda:0 is busy.*\(CUDA error: busy\)")]
)
def test_a_missing_or_busy_gpu_is_named(monkeypatch, device, words):
    def busy(_):
        raise RuntimeError("CUDA error: busy\nCUDA kernel errors might be reported later")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "set_device", busy)
    with pytest.raises(UserError, match=words):
        hardware.choose(device)


@pytest.mark.parametrize(
    ("gpu", "ram", "wish", "place"),
    [
        (80, 4, "auto", GPU),
        (8, 64, "auto", CPU),
        (80, 64, "host", CPU),
        (8, 64, "device", None),
        (6, 4, "auto", None),
    ],
)
def test_the_replay_goes_where_it_fits_or_a_size_that_fits_is_named(monkeypatch, gpu, ram, wish, place):
    monkeypatch.setattr(cuda, "free_memory", lambda _: gpu * 10**9)
    monkeypatch.setattr(machine, "free_memory", lambda: ram * 10**9)
    if place:
        assert hardware.place_replay(10**6, GPU, wish) == place
        return
    with pytest.raises(UserError, match=r"needs 7\.2 GB") as refusal:
        hardware.place_replay(10**6, GPU, wish)
    named = int(str(refusal.value).split("--replay-capacity ")[1].split()[0])
    assert hardware.place_replay(named, GPU, wish) == GPU
