"""Runs and weights that earlier releases wrote. See also `tests/dqn/test_same_as_0_2_1.py`."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import dqn_tui
from dqn_tui.runs import metrics, tensorfile, weights
from dqn_tui.runs.directory import FORMAT_VERSION, Run
from dqn_tui.runs.messages import State
from dqn_tui.trainer.history import History
from tests import harness
from tests.fixtures import make_run, stored
from tests.trainer.checks import assert_history_is_whole, newest_checkpoint

pytestmark = pytest.mark.usefixtures("workdir")

# Of 0.2.1's `load_agent`, for the best weights and the first of two random stacks.
Q_VALUES = {
    "format-1-nature": [0.91711903, 0.91358650, 0.91415596, 0.92015535],
    "format-1-everything": [0.00179449, 0.00127353, 0.00081551, 0.00050524],
}


def blocks(screens):
    """Format 1 worked on screens as 21×21 blocks of 4×4 pixels."""
    return screens.unflatten(-2, (21, 4)).unflatten(-1, (21, 4)).transpose(-3, -2)


def fingerprint_of_format_1(loop):
    """Without RMSProp's variance, which comes back only to within rounding."""
    agent, batch = loop.agent, harness.all_transitions(loop.agent.replay)
    groups = {"online": agent.online, "target": agent.target, "mean_gradient": agent.optimiser.mean}
    tensors = {
        f"{prefix}.{name}": tensor
        for prefix, module in groups.items()
        for name, tensor in stored.named_as_in_format_1(module.state_dict()).items()
    }
    screens, reaches = torch.cat([batch.states, batch.next_states[:, -1:]], 1), batch.next_rows
    if steps := agent.online.sequence_steps:
        screens = batch.next_states
        reaches = (
            reaches - torch.arange(screens.shape[:2].numel()).view(len(screens), -1)[:, :steps].flatten()
        )
    tensors |= {"screens": blocks(screens), "reaches": reaches, "held_out": blocks(agent.held_out)}
    tensors |= {"actions": batch.actions, "returns": batch.returns, "discounts": batch.discounts}
    return make_run.summary(loop, {"priorities": torch.ones(len(screens))} | tensors | agent.replay.state())


@pytest.mark.parametrize("name", ["format-1-nature", "format-1-everything"])
def test_runs_of_every_released_format_open_whole(name):
    run = stored.unpack(name)
    expected, (loop, _, position) = json.loads(Path("expected.json").read_text()), stored.restore(run)
    if name in Q_VALUES:
        assert fingerprint_of_format_1(loop) == {k: v for k, v in expected.items() if "variance" not in k}
        old = safetensors.torch.load_file(max(run.checkpoints.glob("*.ckpt")))
        optimiser = loop.agent.optimiser
        for key, square in stored.named_as_in_format_1(optimiser.mean_square.state_dict()).items():
            variance = (
                square - old[f"mean_gradient.{key}"].view_as(square) ** 2 + loop.settings.rmsprop_epsilon
            )
            assert torch.allclose(variance, old[f"variance.{key}"].view_as(square), atol=0), key
        shape = (2, loop.settings.frame_stack, 84, 84)
        stack = np.random.default_rng(1).integers(256, size=shape, dtype=np.uint8)[0]
        assert dqn_tui.load_agent(run.best_weights).q_values(stack) == pytest.approx(Q_VALUES[name], abs=5e-6)
    else:
        assert make_run.fingerprint(loop) == expected
    assert (run.status().state, run.status().step) == (State.STOPPED, loop.step)
    assert (position.metrics_bytes, position.seconds) == (run.metrics.stat().st_size, pytest.approx(3.02))
    kinds = {type(row) for row in metrics.Reader(run).new_rows()}
    assert kinds == {metrics.Episode, metrics.Train, metrics.Eval}
    for path in (run.best_weights, run.latest_weights):
        harness.assert_same_tensors(weights.read(path).tensors, loop.agent.online.state_dict())


@pytest.mark.parametrize("preset", ["nature", "fast", "rainbow", "drqn"])
def test_a_run_of_format_1_goes_on_and_then_opens_with_chunks_of_both_formats(preset):
    run = stored.unpack(f"updates-0.2.1-{preset}")
    rows, (loop, checkpoints, position) = harness.rows(run), stored.restore(run)
    assert (loop.step, loop.agent.replay.size, loop.agent.optimiser.step_count) == (700, 600, 74)
    assert position.recent_scores == tuple(row["score"] for row in rows if row["kind"] == "episode")
    before, history = harness.all_transitions(loop.agent.replay), History(run, loop, position)
    loop.start(harness.shared_emulator(loop.settings))
    harness.train_until(loop, 716, lambda: history.add_round(loop.play_round(), 0.02))
    checkpoints.save(loop, history.position()).result()

    again, *_ = stored.restore(run)
    assert [chunk.format_version for chunk in checkpoints.newest().header.chunks] == [1, FORMAT_VERSION]
    harness.assert_same_tensors(again.agent.state_dict(), loop.agent.state_dict())
    harness.assert_same_tensors(again.agent.replay.state(), loop.agent.replay.state())
    ours, theirs = (harness.all_transitions(x.agent.replay)._asdict() | {"indices": 0} for x in (again, loop))
    harness.assert_same_tensors(ours, theirs)
    assert torch.equal(ours["states"][:-16], before.states[16:])
    assert harness.rows(run)[:-1] == rows and harness.rows(run)[-1]["updates"] == loop.update_count > 74


def test_looking_at_a_run_of_format_1_changes_nothing_and_resume_takes_it_to_the_current_format():
    def on_disk():
        files = filter(Path.is_file, run.path.rglob("*"))
        return {path: (path.stat().st_mtime_ns, zlib.crc32(path.read_bytes())) for path in files}

    Path("runs").mkdir()
    run = Run(stored.unpack("format-1-nature").path.rename("runs/old"))
    before, rows = on_disk(), harness.rows(run)
    for command in (
        ["runs"],
        ["eval", run, "--episodes", 1, "--device", "cpu"],
        ["export", run, "--output", "small.safetensors"],
        ["report", "runs"],
    ):
        result = harness.call(*command)
        assert result.returncode == 0 and result.stdout, result.stderr
    stored.restore(run)
    assert on_disk() == before

    result = harness.cli("resume", run, "--steps", 350, "--no-compile", "--threads", 1)
    assert result.returncode == 0 and "Resumed at step 300" in result.stdout, result.stdout
    assert harness.rows(run)[: len(rows)] == rows
    assert_history_is_whole(run)
    _, header, tensors = newest_checkpoint(run)
    assert (header.step, header.settings["steps"], run.status().format_version) == (350, 350, FORMAT_VERSION)
    harness.assert_same_tensors(
        weights.read(run.latest_weights).tensors, tensorfile.under("online.", tensors)
    )
    assert on_disk()[run.best_weights] == before[run.best_weights]
