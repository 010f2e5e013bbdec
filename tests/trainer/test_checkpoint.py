from pathlib import Path

import numpy as np
import pytest
import torch

from dqn_tui.config.version import VERSION
from dqn_tui.devices import transfer
from dqn_tui.runs import weights
from dqn_tui.runs.directory import Run
from dqn_tui.runs.states import HistoryPosition
from dqn_tui.text.errors import UserError
from dqn_tui.trainer.checkpoint import Checkpoints
from dqn_tui.trainer.state import Diverged, WeightsCopy
from tests import harness
from tests.fixtures import stored
from tests.fixtures.make_run import fingerprint

pytestmark = pytest.mark.usefixtures("workdir")
RUN = Run(Path("run"))
SETTINGS = harness.small(network="linear", replay_capacity=300)


def saved_at(*steps, settings=SETTINGS):
    RUN.path.mkdir()
    RUN.metrics.touch()
    checkpoints = Checkpoints(RUN, settings, actions=4)
    loop = harness.loop_for(settings, checkpoints.journal)
    loop.start(harness.shared_emulator(settings))
    for step in steps:
        harness.train_until(loop, step)
        checkpoints.save(loop, HistoryPosition(seconds=step)).result()
    return loop, checkpoints


def copy_of(loop):
    return WeightsCopy(loop.step, 0, transfer.copy_out(loop.agent.online.state_dict()))


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


VARIANTS = harness.VARIANTS | {
    "no replay": {"replay": False, "batch_size": 32, "network": "linear"},
    "bfloat16": {"precision": "bfloat16", "batch_size": 1},
    "a plug-in with buffers": {"code": stored.COUNTING, "network": "counting"},
}
del VARIANTS["drqn"], VARIANTS["no target"]  # "everything" is recurrent too, and a target is saved anyway


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_restored_state_is_the_saved_one_and_the_next_updates_are_identical(variant):
    usual = {"replay_capacity": 150, "warmup_steps": 130, "update_period_steps": 32, "precision": "float32"}
    settings = harness.small(**usual | {"batch_size": 2} | VARIANTS[variant])
    original, _ = saved_at(200, settings=settings)
    copy, _, position = stored.restore(RUN, settings)
    assert position == HistoryPosition(seconds=200)
    assert copy.agent.replay.size == 150
    assert fingerprint(copy) == fingerprint(original)
    latest = weights.read(RUN.latest_weights)
    harness.assert_same_tensors(latest.tensors, original.agent.online.state_dict())
    assert (latest.header.settings["batch_size"], latest.header.version) == (settings.batch_size, VERSION)
    for loop in (original, copy):
        torch.manual_seed(0)
        loop.learn()
        loop.start(harness.shared_emulator(settings))
        harness.train_until(loop, 230)
    assert fingerprint(copy) == fingerprint(original)


def test_a_parts_buffers_come_back_in_both_networks():
    settings = harness.small(stored.COUNTING, network="counting", envs=1)
    saved_at(220, settings=settings)
    agent = stored.restore(RUN, settings)[0].agent
    assert [q.network.norm.num_batches_tracked for q in (agent.online, agent.target)] == [15, 12]
    assert weights.read(RUN.latest_weights).tensors["network.last_step"] == 220


def test_a_run_resumes_in_another_precision_with_other_threads_and_a_smaller_replay():
    original, _ = saved_at(120, settings=harness.small(precision="bfloat16", threads=2))
    settings = harness.small(precision="float32", threads=1, replay_capacity=50)
    copy, *_ = stored.restore(RUN, settings, (said := []).append)
    assert "the oldest 70 of 120 stored transitions will be deleted" in said[0]
    harness.assert_same_tensors(copy.agent.state_dict(), original.agent.state_dict())
    kept, whole = (harness.all_transitions(loop.agent.replay) for loop in (copy, original))
    for name in ("states", "next_states", "actions", "returns", "discounts"):
        assert torch.equal(getattr(kept, name), getattr(whole, name)[-50:]), name
    copy.start(harness.shared_emulator(settings))
    harness.train_until(copy, 130)
    assert not torch.equal(*(loop.agent.online.network.dense.bias for loop in (copy, original)))


def test_a_setting_that_was_edited_in_the_runs_file_is_refused():
    saved_at(20)
    edited = harness.small(network="linear", replay_capacity=300, envs=4)
    with pytest.raises(UserError, match=r"trained with --envs 2 \(not 4\); put that back"):
        stored.restore(RUN, edited)


def test_disk_use_is_bounded_and_chosen_weights_stay():
    settings = harness.small(network="linear", replay_capacity=100, warmup_steps=10**6)
    loop, checkpoints = saved_at(100, settings=settings)
    checkpoints.write_best(copy_of(loop), 5.0).result()
    checkpoints.save(loop, HistoryPosition(), keep_weights=True).result()
    written = {}
    for step in range(200, 800, 100):
        harness.train_until(loop, step)
        checkpoints.save(loop, HistoryPosition()).result()
        for path in RUN.replay.iterdir():
            assert written.setdefault(path, path.stat().st_mtime_ns) == path.stat().st_mtime_ns
    names = sorted(path.name.split(".")[0].split("-")[0] for path in RUN.checkpoints.iterdir())
    assert names == ["best", "latest", "saved", "state", "state"]
    assert len(list(RUN.replay.iterdir())) <= 3
    assert checkpoints.best_mean() == 5


HARMS = [flip, lambda path: path.write_bytes(path.read_bytes()[:-1]), Path.unlink]


@pytest.mark.parametrize("harm", HARMS)
def test_going_back_to_the_checkpoint_before_sets_the_later_weights_and_history_aside(harm):
    original, _ = saved_at(20, 40)
    RUN.metrics.write_text("the history to step 40\n")
    path, said = max(RUN.checkpoints.glob("*.ckpt")), []
    harm(path)
    loop, checkpoints, position = stored.restore(RUN, SETTINGS, said.append)
    assert (loop.step, position.seconds) == (20, 20)
    folder = RUN.set_aside / "step-000000000040"
    assert str(folder) in said[0] and len(said) == (1 if harm is Path.unlink else 2)
    assert harm is Path.unlink or (f"{path} cannot be used" in said[1] and "step 20" in said[1])

    loop.start(harness.shared_emulator(SETTINGS))
    harness.train_until(loop, 40)
    loop.agent.online.head.output.linear.bias.data += 1
    checkpoints.save(loop, position).result()
    harm(path)
    for _ in range(2):
        stored.restore(RUN, SETTINGS, said.append)
    kept = {"latest.safetensors": original, "latest-2.safetensors": loop}
    assert {path.name for path in folder.iterdir()} == {*kept, "metrics.jsonl"}
    assert (folder / "metrics.jsonl").read_text() == "the history to step 40\n"
    for name, source in kept.items():
        harness.assert_same_tensors(weights.read(folder / name).tensors, source.agent.online.state_dict())


@pytest.mark.parametrize(("victims", "left"), [([0], 112), ([1], 72), ([3], 120), ([0, 1, 2, 3], 0)])
def test_a_damaged_replay_costs_no_weights_and_is_refilled_before_learning(victims, left):
    """A stretch that begins in mid-game loses the first four steps of both games, which have no stack."""
    settings = harness.small(network="linear", prioritised_replay=True)
    original, _ = saved_at(40, 80, 120, 160, settings=settings)
    paths, said = sorted(RUN.replay.iterdir()), []
    for victim in victims:
        HARMS[victim % 3](paths[victim])
    loop, checkpoints, position = stored.restore(RUN, settings, said.append)
    assert (loop.step, loop.agent.replay.size, loop.steps_to_refill) == (160, left, 160 - left)
    assert str(paths[victims[0]]) in said[0] and f"{160 - left} more are played" in said[0]

    loop.start(harness.shared_emulator(settings))
    loop.play_round()
    checkpoints.save(loop, position).result()
    loop, *_ = stored.restore(RUN, settings, said.append)
    assert f"Playing {loop.steps_to_refill} steps to refill" in said[1]
    loop.start(harness.shared_emulator(settings))
    while loop.steps_to_refill:
        loop.play_round()
    assert (loop.step, loop.update_count) == (160, original.update_count) and loop.agent.replay.size >= 160
    harness.assert_same_tensors(loop.agent.state_dict(), original.agent.state_dict())
    harness.train_until(loop, 176)
    assert loop.update_count == original.update_count + 2


def test_with_no_whole_checkpoint_it_stops_with_the_reason_and_changes_nothing():
    saved_at(20, 40)
    for path in RUN.checkpoints.glob("*.ckpt"):
        flip(path)
    before = sorted(RUN.path.rglob("*"))
    with pytest.raises(UserError, match=r"No checkpoint is whole .*ckpt.*checksum"):
        stored.restore(RUN, SETTINGS)
    assert sorted(RUN.path.rglob("*")) == before

    for path in RUN.checkpoints.glob("*.ckpt"):
        path.unlink()
    with pytest.raises(UserError, match="has trained but has no checkpoint"):
        stored.restore(RUN, SETTINGS)
    RUN.latest_weights.unlink()
    RUN.metrics.write_text("{}\n")
    with pytest.raises(UserError, match="has trained but has no checkpoint"):
        stored.restore(RUN, SETTINGS)


def test_weights_that_are_not_finite_are_never_written():
    loop, checkpoints = saved_at(20)
    loop.agent.online.head.output.linear.bias.data[3] = torch.nan
    with pytest.raises(Diverged):
        checkpoints.save(loop, HistoryPosition()).result()
    with pytest.raises(Diverged):
        checkpoints.write_best(copy_of(loop), 1).result()
    assert np.isfinite(weights.read(RUN.latest_weights).tensors["head.output.linear.bias"]).all()
    assert not RUN.best_weights.exists()
