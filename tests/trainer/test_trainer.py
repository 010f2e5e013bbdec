"""Real trainers, as processes."""

import json
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import psutil
import pytest

from dqn_tui.runs import directory, launch, link, tensorfile
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from dqn_tui.text.errors import UserError
from tests import harness
from tests.fixtures import stored
from tests.harness import call, cli, send, wait_for, wait_for_state
from tests.trainer.checks import QUICK, assert_history_is_whole, newest_checkpoint

pytestmark = pytest.mark.usefixtures("workdir")


def start_run(**changes):
    return harness.start_run(**QUICK | changes)


def newest_saved_weights(run):
    return max((int(x.stem[6:]) for x in run.checkpoints.glob("saved-*.safetensors")), default=-1)


def test_signals_save_the_same_command_goes_on_and_neither_takes_much_memory():
    options = {"warmup_steps": 12_000, "replay_capacity": 12_000, "envs": 4, "frame_skip": 1}
    last_step = 0
    for state, number in (
        (State.STARTING, signal.SIGTERM),
        (State.PAUSED, signal.SIGINT),
        (State.TRAINING, signal.SIGTERM),
    ):
        trainer, run = start_run(**options, max_game_frames=10**5)
        wait_for(lambda run=run: run.exists() and link.address(run).exists())
        if state is not State.STARTING:
            step = wait_for_state(run, State.TRAINING).step
            steady = psutil.Process(trainer.pid).memory_info().rss
            trainer.send_signal(signal.SIGHUP)
            trainer.send_signal(signal.SIGUSR1)
            wait_for(lambda run=run, step=step: newest_saved_weights(run) >= step)
            peak = Path(f"/proc/{trainer.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            assert int(peak) * 1024 - steady < 12_000 * 84 * 84  # so no copy of the replay was made
        if state is State.PAUSED:
            send(run, "pause")
        wait_for_state(run, state)
        trainer.send_signal(number)
        assert trainer.wait(60) == 0
        assert run.status().state is State.STOPPED
        assert last_step <= run.status().step == newest_checkpoint(run)[1].step
        last_step = run.status().step
    assert_history_is_whole(run)


def test_sigkill_at_random_moments(request):
    rng, saved = random.Random(0), 0
    options = {
        "network": "nature",
        "update_period_steps": 32,
        "checkpoint_period_seconds": 0.3,
        "eval_period_steps": 150,
    }
    for kill in range(request.config.getoption("kills")):
        trainer, run = start_run(**options)
        if kill % 10 == 9:  # while it starts and restores
            time.sleep(rng.uniform(0, 3))
        else:
            wait_for(
                lambda run=run, pid=trainer.pid: (
                    run.exists()
                    and (s := run.status()).pid == pid
                    and s.saved_step is not None
                    and s.state is not State.STARTING
                )
            )
            assert run.status().step >= saved
            time.sleep(rng.uniform(0, 1))
            if kill % 2:  # inside a save
                trainer.send_signal(signal.SIGUSR1)
                wait_for(lambda run=run: list(run.checkpoints.glob("*.partial")))
        assert trainer.poll() is None, trainer.stdout.read()
        trainer.kill()
        assert "cannot be used" not in trainer.communicate()[0]
        assert run.status().state is State.CRASHED
        saved = newest_checkpoint(run)[1].step
    assert cli("resume", "run", "--steps", max(saved, run.status().step) + 150).returncode == 0
    assert_history_is_whole(run)
    periods = [row["step"] // 150 for row in harness.rows(run, "eval")]
    assert list(dict.fromkeys(periods)) == list(range(1, run.status().step // 150 + 1))
    assert len(periods) <= len(set(periods)) + 1  # the last weights have an evaluation of their own
    assert (
        len([path for path in run.checkpoints.iterdir() if not path.name.startswith(("saved", "snapshot"))])
        == 4
    )


def test_a_disk_that_refuses_costs_nothing():
    trainer, run = start_run()
    wait_for_state(run, State.TRAINING)
    send(run, "save")
    good = newest_checkpoint(run)[0]
    unlimited = resource.prlimit(trainer.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(trainer.pid, resource.RLIMIT_FSIZE, (10, unlimited[1]))
    follower = link.Follower(run, pictures=False)
    harness.assert_refused(call("save", "run"), "Cannot save", "File too large", "keeps trying")
    step = follower.next().status.step
    wait_for(lambda: follower.next().status.step > step + 300)
    harness.assert_refused(call("stop", "run"), "Cannot save")
    status = follower.next().status
    assert (status.state, trainer.poll(), newest_checkpoint(run)[0]) == (State.STOPPING, None, good)

    resource.prlimit(trainer.pid, resource.RLIMIT_FSIZE, unlimited)
    assert trainer.wait(30) == 0
    assert newest_checkpoint(run)[1].step == status.step
    assert_history_is_whole(run)
    assert stored.restore(run)[0].step == status.step


def test_a_loss_that_is_not_finite_stops_the_run_and_spares_the_weights():
    run = stored.unpack("updates-0.2.1-nature")
    path, header, tensors = newest_checkpoint(run)
    tensorfile.write(
        path, header, {name: t * 1e12 if name.startswith("online") else t for name, t in tensors.items()}
    )
    before = {path: path.read_bytes() for path in run.checkpoints.iterdir()}
    result = cli("resume", "run", "--steps", "1M", "--no-compile", "--threads", 1)
    assert result.returncode == 1 and "no longer finite" in result.stdout
    assert run.status().state is State.CRASHED
    assert {path: path.read_bytes() for path in run.checkpoints.iterdir()} == before


def test_a_trainer_whose_directory_is_gone_leaves_the_next_one_alone():
    first, run = start_run()
    wait_for_state(run, State.TRAINING)
    send(run, "pause")
    shutil.rmtree(run.path.rename("doomed"))
    second = launch.train(harness.small(seed=1), run.path)
    before = {path: path.read_bytes() for path in run.path.iterdir()}
    assert first.wait(30) == 1
    assert "was deleted" in first.stdout.read()
    assert {path: path.read_bytes() for path in run.path.iterdir()} == before
    second.release()


def test_a_crash_in_a_round_saves_first_and_running_out_of_memory_names_the_setting():
    trainer, run = start_run(**stored.WITH_COUNTING)
    step = wait_for_state(run, State.TRAINING).step
    Path("full").touch()
    assert trainer.wait(30) == 1
    status = run.status()
    assert status.state is State.CRASHED and "--replay-capacity" in status.problem
    assert step <= status.step == status.saved_step
    assert_history_is_whole(run)
    Path("full").unlink()
    harness.small(stored.COUNTING)  # loads the plug-in
    assert stored.restore(run)[0].agent.replay.size == min(status.step, 1000)


def test_a_live_run_from_the_shell(monkeypatch):
    trainer, run = (
        harness.start(*harness.flags(**QUICK)),
        Run(Path("runs/Breakout-nature-0")),
    )
    wait_for_state(run, State.TRAINING)
    twin = harness.start(*harness.flags(**QUICK))
    assert twin.stdout.readline() == f"Run directory: {run}\n"
    wait_for(lambda: run.status().score is not None and run.status().steps_per_second)
    (listed,) = json.loads(call("runs", "--json").stdout)
    assert listed["state"] == "TRAINING" and listed["step"] > 0 and listed["steps_per_second"] > 0

    link.address(run).unlink()  # as a cleaner of /tmp would
    wait_for(link.address(run).exists)
    assert "Paused" in call("pause").stdout and "PAUSED" in call("runs").stdout
    assert "Going on" in call("unpause", "Breakout-nature-0").stdout

    monkeypatch.setattr(directory, "STALL_SECONDS", 1.5)
    trainer.send_signal(signal.SIGSTOP)
    assert f"process {trainer.pid}" in wait_for_state(run, State.STALLED).problem
    with pytest.raises(UserError, match="has not moved"):
        send(run, "unpause")
    trainer.send_signal(signal.SIGCONT)
    wait_for_state(run, State.TRAINING)

    assert "Saved and stopped" in call("stop").stdout
    assert not run.is_locked()
    assert (trainer.wait(), twin.wait()) == (0, 0)
    harness.assert_refused(call("pause"), "no live run")
