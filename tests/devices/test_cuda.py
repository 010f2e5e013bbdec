"""What only a GPU can show. Run with `pytest -m cuda`."""

import pytest
import torch

from dqn_tui.config import presets
from dqn_tui.devices import cuda
from dqn_tui.devices.accelerator import Mode
from dqn_tui.runs import weights
from dqn_tui.text.errors import UserError
from tests import harness
from tests.devices import rounds

pytestmark = pytest.mark.cuda
STEPS = 300


def on_gpu(**changes):
    return harness.small(**{"device": "cuda", "envs": 16} | changes)


def assert_same_weights(ours, theirs):
    assert ours.loop.update_count == theirs.loop.update_count > 0
    harness.assert_same_tensors(ours.agent.state_dict(), theirs.agent.state_dict())


@pytest.mark.parametrize(
    "changes",
    [
        *harness.VARIANTS.values(),
        {"precision": "float32"},
        {"replay_memory": "host"},
        {"replay_memory": "host", "preset": "fast"},
    ],
    ids=str,
)
def test_graphs_give_the_very_weights_of_eager_rounds_across_target_copies(changes):
    captured = rounds.trained(on_gpu(**changes), STEPS)
    assert captured.accelerator.mode == Mode(captured=True), captured.said
    assert_same_weights(captured, rounds.trained(on_gpu(cuda_graph=False, **changes), STEPS))


def test_a_seed_decides_the_weights_of_compiled_graphs():
    first, second = (rounds.trained(on_gpu(compile=True), STEPS) for _ in range(2))
    assert first.accelerator.mode == Mode(compiled=True, captured=True), first.said
    assert_same_weights(first, second)


def test_training_goes_on_after_a_real_capture_failure():
    def waiting(loop):
        loop.agent.reward.register_forward_hook(lambda _, __, rewards: rewards + 0 * rewards.sum().item())

    fallen = rounds.trained(on_gpu(preset="rainbow"), STEPS, prepare=waiting)
    assert fallen.said[0].endswith("so training goes on eagerly, and slower.")
    assert_same_weights(fallen, rounds.trained(on_gpu(preset="rainbow", cuda_graph=False), STEPS))


def test_a_replay_that_does_not_fit_is_refused():
    with pytest.raises(UserError, match=r"cuda:0 has room for .*; use --replay-capacity \d+ or less"):
        harness.loop_for(on_gpu(replay_capacity=10**9, steps=10**9, replay_memory="device"))


def test_a_batch_that_really_runs_out_of_memory_is_refused_with_one_that_fits():
    values = {"game": "Breakout", "device": "cuda", "preset": "drqn", "replay_capacity": 5000}
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 10**9
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(UserError, match=r"use --batch-size \d+\.") as refusal:
            harness.loop_for(presets.build(values | {"batch_size": 4096}))
        harness.loop_for(presets.build(values | {"batch_size": int(str(refusal.value).split()[-1][:-1])}))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_nvml_tells_the_load():
    assert 0 < cuda.load_of(0).free_bytes <= torch.cuda.get_device_properties(0).total_memory * 1.05


def test_a_run_is_evaluated_and_moves_between_devices(workdir):
    process, run = harness.start_run(device="cuda", preset="fast", steps=200, eval_period_steps=200)
    assert process.wait() == 0, process.stdout.read()
    biases = [weights.read(run.latest_weights).tensors["network.dense.bias"]]
    for steps, device in ((300, "cpu"), (400, "cuda")):
        resumed = harness.cli("resume", run.path, "--headless", "--steps", steps, "--device", device)
        assert f"on {device}" in resumed.stdout, resumed.stderr
        biases.append(weights.read(run.latest_weights).tensors["network.dense.bias"])
        assert (biases[-1] != biases[-2]).any()
    assert len(harness.rows(run, "eval")) == 3
    assert "slower" not in run.log.read_text()
