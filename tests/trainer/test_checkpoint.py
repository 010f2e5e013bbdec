import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch

from dqn_tui.runs import metrics, weights
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from dqn_tui.text.errors import UserError
from dqn_tui.trainer.checkpoint import Checkpoints, Diverged, HistoryPosition
from tests import harness
from tests.fixtures import make_run

pytestmark = pytest.mark.usefixtures("workdir")
RUN = Run(Path("run"))
SETTINGS = harness.small(replay_capacity=300, envs=4, update_period_steps=4)


def saved_at(*steps, settings=SETTINGS):
    RUN.path.mkdir()
    RUN.metrics.touch()
    checkpoints = Checkpoints(RUN, settings)
    training = harness.training_for(settings, checkpoints.journal)
    training.start_games(harness.emulator_for(settings))
    for step in steps:
        harness.train_until(training, step)
        checkpoints.save(training, HistoryPosition(seconds=step)).result()
    return training, checkpoints


def restored(settings=SETTINGS, notify=pytest.fail, run=RUN):
    training = harness.training_for(settings)
    return training, Checkpoints(run, settings).restore(training, notify)


def everything(training):
    replay = training.agent.replay
    transitions = replay.sample(torch.arange(int(replay.size)))._asdict() | replay.state()
    del transitions["places"]
    streams = json.dumps([rng.bit_generator.state for rng in (training.exploration, training.sampling)])
    rest = {
        "counters": [training.step, training.agent.updates],
        "streams": list(streams.encode()),
        "held_out": training.held_out,
    }
    acting = {f"acting.{name}": weight for name, weight in training.agent.learner.online.state_dict().items()}
    return training.agent.learner.state() | acting | transitions | rest


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    "changes",
    [{"precision": "bfloat16", "batch_size": 1}, *harness.VARIANTS.values()],
    ids=["bfloat16", *harness.VARIANTS],
)
def test_the_restored_state_is_the_saved_one_and_the_next_updates_are_identical(changes):
    usual = {"replay_capacity": 300, "warmup_steps": 300, "update_period_steps": 32, "precision": "float32"}
    settings = harness.small(**usual | changes | ({"batch_size": 32} if "replay" in changes else {}))
    original, _ = saved_at(150, 330, 450, settings=settings)
    copy, place = restored(settings)
    assert place == HistoryPosition(seconds=450)
    assert copy.agent.replay.size == 300
    harness.assert_same_tensors(everything(copy), everything(original))
    for training in (original, copy):
        training.agent.learn(1, training.sampling, unlearned=32)
        training.start_games(harness.emulator_for(settings))
        harness.train_until(training, 550)
    harness.assert_same_tensors(everything(copy), everything(original))


def test_a_run_resumes_in_another_precision_with_other_threads_and_a_smaller_replay():
    original, _ = saved_at(250, settings=harness.small(precision="bfloat16", threads=2))
    settings = harness.small(precision="float32", threads=1, replay_capacity=50)
    copy, _ = restored(settings)
    harness.assert_same_tensors(copy.agent.learner.weights(), original.agent.learner.weights())
    newest = original.agent.replay.sample(torch.arange(int(original.agent.replay.size))[-50:])
    kept = copy.agent.replay.sample(torch.arange(50))._replace(places=newest.places)
    harness.assert_same_tensors(kept._asdict(), newest._asdict())
    copy.start_games(harness.emulator_for(settings))
    harness.train_until(copy, 300)
    assert not torch.equal(
        copy.agent.learner.weights()["dense.bias"], original.agent.learner.weights()["dense.bias"]
    )


def test_disk_use_is_bounded_and_chosen_weights_stay():
    training, checkpoints = saved_at(100, settings=harness.small(replay_capacity=100, warmup_steps=10**6))
    checkpoints.best_writer(training, 5.0)().result()
    checkpoints.save(training, HistoryPosition(), keep_weights=True).result()
    written = {}
    for step in range(200, 800, 100):
        harness.train_until(training, step)
        checkpoints.save(training, HistoryPosition()).result()
        for path in RUN.replay.iterdir():
            assert written.setdefault(path, path.stat().st_mtime_ns) == path.stat().st_mtime_ns
    names = sorted(path.name.split(".")[0].split("-")[0] for path in RUN.checkpoints.iterdir())
    assert names == ["best", "latest", "saved", "state", "state"]
    assert len(list(RUN.replay.iterdir())) <= 3
    assert checkpoints.best_mean() == 5


@pytest.mark.parametrize("victim", ["checkpoints/*.ckpt", "replay/*.zst"])
@pytest.mark.parametrize("harm", [flip, lambda path: path.write_bytes(path.read_bytes()[:-1])])
def test_damage_falls_back_to_the_checkpoint_before_and_says_so(victim, harm):
    saved_at(20, 40)
    path, said = max(RUN.path.glob(victim)), []
    harm(path)
    training, place = restored(notify=said.append)
    assert (training.step, place.seconds) == (20, 20)
    assert len(said) == 1 and str(path) in said[0] and "step 20" in said[0]


def test_with_no_whole_checkpoint_it_stops_with_the_reason_and_changes_nothing():
    saved_at(20, 40)
    flip(min(RUN.replay.iterdir()))
    before = sorted(RUN.path.rglob("*"))
    with pytest.raises(UserError, match=r"No checkpoint is whole .*zst.*checksum"):
        restored()
    assert sorted(RUN.path.rglob("*")) == before

    RUN.metrics.write_text("{}\n")
    for path in RUN.checkpoints.glob("*.ckpt"):
        path.unlink()
    with pytest.raises(UserError, match="a history but no checkpoint"):
        restored()


def test_weights_that_are_not_finite_are_never_written():
    training, checkpoints = saved_at(20)
    training.agent.learner.weights()["conv2.bias"][3] = torch.nan
    with pytest.raises(Diverged):
        checkpoints.save(training, HistoryPosition())
    with pytest.raises(Diverged):
        checkpoints.best_writer(training, 1)
    assert np.isfinite(weights.read(RUN.latest_weights).tensors["conv2.bias"]).all()


@pytest.mark.parametrize(
    "archive", sorted(Path(make_run.__file__).parent.glob("format-*.tar.xz")), ids=lambda p: p.name
)
def test_runs_of_every_released_format_open_whole(archive):
    with tarfile.open(archive) as tar:
        for member in tar.getmembers():
            Path(member.name).parent.mkdir(parents=True, exist_ok=True)
            Path(member.name).write_bytes(tar.extractfile(member).read())
    expected = json.loads(Path("expected.json").read_text())
    training, place = restored(RUN.settings())
    assert make_run.fingerprint(training) == expected
    assert (RUN.status().state, RUN.status().step) == (State.STOPPED, training.step)
    assert place.metrics_bytes == RUN.metrics.stat().st_size
    assert {type(row) for row in metrics.Reader(RUN.metrics).new_rows()} == {
        metrics.Episode,
        metrics.Train,
        metrics.Eval,
    }
    for path in (RUN.best_weights, RUN.latest_weights):
        harness.assert_same_tensors(weights.read(path).tensors, training.agent.learner.weights())
    assert harness.cli("resume", "run", "--steps", training.step + 50).returncode == 0
