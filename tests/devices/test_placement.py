"""Which device is taken, and what is said when a run does not fit on it."""

import resource

import psutil
import pytest
import torch

from dqn_tui.devices import cuda, hardware, machine, nvidia, placement
from dqn_tui.devices.hardware import CPU
from dqn_tui.text.errors import UserError
from tests import harness

GPU = torch.device("cuda:0")


def test_auto_says_why_it_fell_to_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(nvidia, "survey", lambda: nvidia.Survey(nvidia.State.NO_LIBRARY))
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
    ("percents_and_gigabytes", "taken"),
    [
        ([(95, 70), (0, 20), (40, 80)], 1),
        ([(3, 30), (7, 80), (0, 60)], 1),
        ([(0, 1), (90, 40)], 1),
        ([(0, 80), (0, 80)], 0),
    ],
)
def test_auto_takes_the_least_used_gpu(monkeypatch, percents_and_gigabytes, taken):
    loads = [cuda.Load(percent, free * 10**9) for percent, free in percents_and_gigabytes]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(loads))
    monkeypatch.setattr(cuda, "load_of", loads.__getitem__)
    monkeypatch.setattr(cuda, "open_gpu", lambda index: torch.device("cuda", index))
    assert hardware.choose("auto", "float32").device.index == taken


class OnGpu:
    device = GPU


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
    monkeypatch.setattr(placement, "_try_a_round", lambda *_: 0)
    monkeypatch.setattr(placement, "Agent", lambda settings, online, memory: memory)
    monkeypatch.setattr(placement, "_tuned", lambda agent: agent)

    def placed(capacity):
        return placement.make_agent(harness.small(replay_capacity=capacity, replay_memory=wish), OnGpu)

    if place:
        assert placed(10**6) == place
        return
    with pytest.raises(UserError, match=r"needs 7\.2 GB") as refusal:
        placed(10**6)
    assert placed(int(str(refusal.value).split("--replay-capacity ")[1].split()[0])) == GPU


@pytest.mark.parametrize(("largest", "fix"), [(300, "use --batch-size 256."), (0, "free some, or choose")])
def test_a_batch_that_is_too_large_is_refused_with_one_that_fits(monkeypatch, largest, fix):
    def one_round(settings, online):
        if settings.batch_size > largest:
            raise torch.OutOfMemoryError

    monkeypatch.setattr(placement, "_one_round", one_round)
    with pytest.raises(UserError, match=f"cuda:0 has too little memory for batches of 1,024; {fix}"):
        placement.make_agent(harness.small(batch_size=1024, replay_capacity=2000), OnGpu)


def test_a_replay_over_the_limit_of_addresses_is_refused(monkeypatch):
    used = psutil.Process().memory_info().vms
    monkeypatch.setattr(resource, "getrlimit", lambda _: (used + 3 * 10**9, resource.RLIM_INFINITY))
    monkeypatch.setattr(machine, "free_memory", lambda: 10**11)
    with pytest.raises(UserError, match=r"`ulimit -v` has room for .*; use --replay-capacity"):
        harness.loop_for(harness.small(network="linear", replay_capacity=10**6))
