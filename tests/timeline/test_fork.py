import errno
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch

from dqn_tui.agents import transplant
from dqn_tui.cli import runs
from dqn_tui.devices import placement
from dqn_tui.runs import labels, lineage, tensorfile, weights
from dqn_tui.runs.directory import Run
from dqn_tui.text.errors import UserError
from tests import harness
from tests.fixtures import stored
from tests.fixtures.make_run import fingerprint
from tests.harness import assert_refused, call, cli
from tests.timeline.disk import at_each_change, contents
from tests.trainer.checks import assert_history_is_whole, newest_checkpoint

FORK = Run(Path("fork"))


@pytest.fixture
def fork(monkeypatch):
    """The command, up to where its trainer would start. Gives what it says."""

    def show(claim, options, note):
        claim.undo()
        print(note)
        return 0

    def command(typed, *flags):
        return call("fork", typed, "--run-dir", "fork", "--steps", 1000, *flags)

    monkeypatch.setattr(runs, "open_run", show)
    return command


def restored(said=None):
    loop = stored.restore(FORK, notify=pytest.fail if said is None else said.append)[0]
    loop.start(harness.shared_emulator(loop.settings))
    return loop


def test_a_fork_with_no_change_goes_on_exactly_as_a_resume(run):
    before, step = contents(run.path), run.status().step
    assert cli("fork", "run", "--steps", 700, "--name", "the  same").returncode == 0
    assert contents(run.path) == before
    assert cli("resume", "run", "--steps", 700).returncode == 0
    fork = Run(Path("runs/run-fork"))
    (_, ours, our_tensors), (_, theirs, their_tensors) = map(newest_checkpoint, (fork, run))
    harness.assert_same_tensors(our_tensors, their_tensors)
    for name in ("step", "update_count", "exploration", "sampling", "chunks", "settings"):
        assert getattr(ours, name) == getattr(theirs, name)
    games = [[(row["step"], row["score"]) for row in harness.rows(each, "episode")] for each in (fork, run)]
    assert games[0] == games[1] and len(fork.snapshots()) == 7
    expected = fingerprint(stored.restore(run)[0])

    shutil.rmtree(run.path)
    assert fingerprint(stored.restore(fork)[0]) == expected
    assert_history_is_whole(fork)
    assert (lineage.origin(fork).step, labels.label(fork)) == (step, "the same")
    assert weights.read(fork.latest_weights).header.parent == weights.Parent(str(run.path.absolute()), step)


def test_a_live_run_is_forked_where_it_is_now_and_trains_on(run, fork):
    trainer = harness.start("resume", "run", "--steps", "1M")
    step = harness.wait_for(lambda: (step := run.status().step) > 620 and step)
    assert fork("run", "--steps", "1M").returncode == 0
    assert restored().step >= step and trainer.poll() is None
    assert_history_is_whole(FORK)


def test_a_fork_from_a_snapshot_refills_its_replay_before_it_learns(run, fork):
    path, step = list(run.snapshots().items())[3]
    result = fork("run@420", "--learning-rate", "1e-5")
    assert "the nearest" in result.stdout and f"plays {step} steps to refill" in result.stdout
    assert harness.rows(FORK) == [row for row in harness.rows(run) if row["step"] <= step]
    assert max(FORK.snapshots().values()) == step == FORK.status().step and FORK.best_weights.exists()
    loop = restored(said := [])
    assert "optimiser starts afresh" in said[0] and "refill" in said[1]
    while loop.steps_to_refill:
        loop.play_round()
    assert loop.step == step <= loop.agent.replay.size
    for q_network in (loop.agent.online, loop.agent.target):
        harness.assert_same_tensors(q_network.state_dict(), weights.read(path).tensors)
    assert np.array_equal(loop.agent.held_out, newest_checkpoint(run)[2]["held_out"])
    harness.train_until(loop, step + 24)
    assert loop.agent.optimiser.step_count == 3 and loop.agent.optimiser.learning_rate == pytest.approx(1e-5)


def test_the_rates_schedule_goes_on_in_a_fork_whose_optimiser_starts_afresh(run, fork):
    assert fork("run@500").returncode == 0
    optimiser, rates = restored([]).agent.optimiser, []
    optimiser.descend = lambda *tensors: rates.append(tensors[-1])
    optimiser.step({}, [])
    assert rates == [pytest.approx(0.00025 / (1 + 3 * (400 + 8) / 500) ** 0.5)]


def test_the_parents_best_is_left_behind_if_it_is_later_or_was_scored_otherwise(run, fork):
    assert fork("run@200").returncode == 0 and not FORK.best_weights.exists()
    shutil.rmtree(FORK.path)
    assert fork("run", "--eval-epsilon", 0).returncode == 0 and not FORK.best_weights.exists()
    assert run.best_weights.exists() and len(FORK.snapshots()) == 6


@pytest.mark.parametrize(
    ("flags", "updates", "refills"),
    [
        ("--update-period-steps 16 --batch-size 8", 2, False),
        ("--update-period-steps 4 --warmup-steps 50", 8, False),
        ("--optimiser rmsprop --no-prioritised-replay --td-error-clip 2", 4, False),
        ("--exploration held --priority-exponent 1 --seed 1", 4, False),
        ("--no-clip-rewards", 4, True),
        ("--envs 4", 4, True),
    ],
)
def test_a_changed_setting_takes_effect_at_once(run, fork, flags, updates, refills):
    assert ("does not suit" in fork("run", *flags.split()).stdout) == refills
    loop = restored([])
    step, count = loop.step, loop.update_count
    assert (
        loop.steps_to_refill == (step if refills else 0)
        and loop.agent.replay.size + loop.steps_to_refill == step
    )
    loop.steps_to_refill = min(loop.steps_to_refill, 16)
    harness.train_until(loop, step + 32)
    assert loop.update_count - count == updates


def test_what_cannot_be_forked_is_refused_and_leaves_nothing(run, fork, monkeypatch):
    for flags, words in {
        "--dueling": "--dueling would change head.output",
        "--noisy": "--from run",
        "--game Pong": "keeps its parent's --game Breakout",
        "--steps 500": "larger --steps",
        "--run-dir run": "is taken",
        "--run-dir run/inner": "deleted with it",
    }.items():
        assert_refused(fork("run", *flags.split()), words)

    def refuse(claim, *_):
        claim.undo()
        raise UserError("The trainer turned it down.")

    monkeypatch.setattr(runs, "open_run", refuse)
    assert_refused(fork("run"), "turned it down")
    monkeypatch.setattr(tensorfile, "write", lambda *_: Path("/dev/full").write_bytes(b"0"))
    assert_refused(fork("run"), "No space left")
    assert [path.name for path in Path().iterdir()] == ["run"]


def test_a_kill_at_any_moment_leaves_a_whole_fork_or_none(run, fork, monkeypatch):
    before, seen = contents(run.path), []

    def look():
        if FORK.exists():
            seen.append(contents(FORK.path))
        elif FORK.latest_weights.exists() and not Path("killed").exists():
            shutil.copytree(FORK.path, "killed")

    with monkeypatch.context() as watching:
        at_each_change(watching, look)
        assert fork("run").returncode == 0
    assert contents(run.path) == before and restored().step == run.status().step
    final = contents(FORK.path)
    del final["status.json"]
    assert seen and all(final.items() <= each.items() for each in seen)

    shutil.rmtree(FORK.path)
    shutil.copytree("killed", FORK.path)
    assert not FORK.exists() and fork("run@200").returncode == 0
    assert max(FORK.snapshots().values()) < 210
    assert "KILLED FORK" in call("clean", "killed", "--yes").stdout and not Path("killed").exists()


def test_files_are_shared_or_else_copied(run, fork, monkeypatch):
    assert fork("run").returncode == 0
    assert {path.stat().st_nlink for path in FORK.replay.iterdir()} == {2}
    shutil.rmtree(FORK.path)

    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    assert fork("run").returncode == 0 and contents(FORK.replay) == contents(run.replay)


def test_a_run_of_format_1_is_forked_and_not_changed(workdir, fork):
    run = stored.unpack("format-1-nature")
    before = contents(run.path)
    assert fork("run").returncode == 0 and contents(run.path) == before
    assert fingerprint(stored.restore(FORK)[0]) == fingerprint(stored.restore(run)[0])


def test_a_run_starts_from_the_layers_of_another_librarys_agent(workdir):
    source = weights.read(harness.store_agent(game="Pong", actions=6)).tensors
    torch.save({f"q_net.{name}": torch.tensor(array) for name, array in source.items()}, "pong.pt")
    command = (*harness.flags(steps=10), "--run-dir", "run", "--from")
    assert (
        "Took conv1, conv2, conv3, dense from pong.pt, and left output untrained"
        in cli(*command, "pong.pt").stdout
    )
    run = Run(Path("run"))
    for net in ("online", "target"):
        assert np.array_equal(
            newest_checkpoint(run)[2][f"{net}.network.dense.weight"], source["network.dense.weight"]
        )
    assert lineage.origin(run) == lineage.Origin("pong.pt", 0)
    Path("pong.pt").unlink()
    assert "FINISHED" in call(*command, "pong.pt").stdout
    assert_refused(call(*command, "agent.safetensors"), "did not begin from")


def test_an_output_layer_is_taken_only_for_the_same_game(run):
    header, tensors = weights.read(run.latest_weights)
    source = weights.Weights(msgspec.structs.replace(header, parent=weights.Parent("run", 600)), tensors)
    q_network = placement.initial_q_network(run.settings(), 4)
    with pytest.raises(UserError, match="No layer of run"):
        transplant.take_layers(q_network, "Pong", source)
    assert transplant.take_layers(q_network, "Breakout", source) == "Took output from run (step 600)."
    harness.assert_same_tensors(q_network.state_dict(), tensors)
