"""Real trainers, as processes."""

import json
import os
import random
import resource
import signal
import time
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
import torch

from dqn_tui.runs import directory, link, tensorfile, weights
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from dqn_tui.text.errors import UserError
from dqn_tui.trainer import checkpoint, process
from tests import harness
from tests.harness import cli, send, start_run, wait_for, wait_for_state

pytestmark = pytest.mark.usefixtures("workdir")


def newest_checkpoint(run):
    path = max(run.checkpoints.glob("*.ckpt"))
    return path, *tensorfile.read(path, checkpoint.Header)


def assert_history_is_whole(run):
    """No gap, repeat or torn row: each train row accounts for exactly the steps since the one before."""
    rows, trains = harness.rows(run), harness.rows(run, "train")
    assert all(a["step"] <= b["step"] and a["time"] <= b["time"] for a, b in pairwise(rows))
    for a, b in pairwise([{"step": 0, "time": 0}, *trains]):
        assert b["step"] > a["step"]
        speed, seconds = b["steps_per_second"], b["time"] - a["time"]
        rounding = 0.06 * seconds + 0.0011 * speed
        assert speed * seconds == pytest.approx(b["step"] - a["step"], abs=rounding)
    assert trains[-1]["step"] == newest_checkpoint(run)[1].step
    assert sum(row["length"] for row in harness.rows(run, "episode")) <= trains[-1]["step"]


def test_watching_pausing_saving_and_evaluating_change_nothing():
    plain = cli(*harness.flags(steps=3000, eval_period_steps=0), "--run-dir", "plain")
    assert plain.returncode == 0 and "FINISHED" in plain.stdout and "\x1b" not in plain.stdout

    trainer, run = start_run(steps=3000, eval_period_steps=1000)
    wait_for(run.exists)
    send(run, "pause")
    assert cli("pause", "run").stdout.startswith("run: Paused at step ")
    follower = link.Follower(run, pictures=True)
    first = wait_for(lambda: follower.next().view)
    send(run, "advance")
    assert wait_for(lambda: follower.next().view).length == first.length + 1
    assert cli("save", "run").stdout.startswith("run: Saved step ")
    assert list(run.checkpoints.glob("saved-*.safetensors"))
    step = run.status().step
    send(run, "evaluate")
    assert len(wait_for(lambda: (e := follower.next().status.evaluation) and e.scores[1:] and e).scores) == 2
    assert follower.next().status.step == step
    send(run, "train")
    while follower.next().status.state.alive:
        pass
    assert trainer.wait() == 0

    other = Run(Path("plain"))
    harness.assert_same_tensors(
        weights.read(run.latest_weights).tensors, weights.read(other.latest_weights).tensors
    )
    games = [
        [(row["step"], row["score"], row["length"]) for row in harness.rows(r, "episode")]
        for r in (run, other)
    ]
    assert games[0] == games[1] != []
    evaluations = harness.rows(run, "eval")
    assert [row["step"] // 1000 for row in evaluations[1:]] == [1, 2, 3]
    assert weights.read(run.best_weights).header.evaluation_mean == max(row["mean"] for row in evaluations)
    assert_history_is_whole(run)


def test_signals_save_in_every_state_and_the_same_command_goes_on():
    options = {"warmup_steps": 12_000, "eval_max_frames": 10**6, "eval_epsilon": 0, "eval_episodes": 8}
    stages = [
        (State.STARTING, None, signal.SIGTERM),
        (State.WARMING_UP, None, signal.SIGTERM),
        (State.EVALUATING, "evaluate", signal.SIGTERM),
        (State.PAUSED, "pause", signal.SIGINT),
        (State.TRAINING, None, signal.SIGTERM),
    ]
    last_step = 0
    for state, verb, number in stages:
        trainer, run = start_run(**options)
        wait_for(lambda run=run: link.address(run).exists())
        if verb:
            send(run, verb)
        wait_for_state(run, state)
        if state is State.TRAINING:
            trainer.send_signal(signal.SIGHUP)
            trainer.send_signal(signal.SIGUSR1)
            wait_for(lambda run=run: run.status().saved_step >= 12_000)
        trainer.send_signal(number)
        assert trainer.wait(30) == 0
        assert run.status().state is State.STOPPED
        assert last_step <= run.status().step == newest_checkpoint(run)[1].step
        last_step = run.status().step
    assert_history_is_whole(run)


def test_sigkill_at_random_moments(request):
    rng, options = random.Random(0), {"checkpoint_period_seconds": 0.3, "eval_period_steps": 500}
    saved = 0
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
            time.sleep(rng.uniform(0, 1.5))
            if kill % 2:  # inside a save
                wait_for(lambda run=run: list(run.checkpoints.glob("*.partial")))
        assert trainer.poll() is None, trainer.stdout.read()
        trainer.kill()
        assert "cannot be used" not in trainer.communicate()[0]
        assert run.status().state is State.CRASHED
        saved = newest_checkpoint(run)[1].step
    assert cli("resume", "run", "--steps", max(saved, run.status().step) + 600).returncode == 0
    assert_history_is_whole(run)
    periods = [row["step"] // 500 for row in harness.rows(run, "eval")]
    assert periods == list(range(1, run.status().step // 500 + 1))
    assert len(list(run.checkpoints.iterdir())) == 4


def test_a_disk_that_refuses_costs_nothing():
    trainer, run = start_run()
    wait_for_state(run, State.TRAINING)
    send(run, "save")
    good = newest_checkpoint(run)[0]
    unlimited = resource.prlimit(trainer.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(trainer.pid, resource.RLIMIT_FSIZE, (10, unlimited[1]))
    follower = link.Follower(run, pictures=False)
    harness.assert_refused(cli("save", "run"), "Cannot save", "File too large", "keeps trying")
    step = follower.next().status.step
    wait_for(lambda: follower.next().status.step > step + 300)
    harness.assert_refused(cli("stop", "run"), "Cannot save")
    status = follower.next().status
    assert (status.state, trainer.poll(), newest_checkpoint(run)[0]) == (State.STOPPING, None, good)

    resource.prlimit(trainer.pid, resource.RLIMIT_FSIZE, unlimited)
    assert trainer.wait(30) == 0
    assert newest_checkpoint(run)[1].step == status.step
    assert_history_is_whole(run)
    assert cli("resume", "run", "--steps", status.step + 10).returncode == 0


def test_a_loss_that_is_not_finite_stops_the_run_and_spares_the_weights():
    assert cli(*harness.flags(steps=150), "--run-dir", "run").returncode == 0
    run = Run(Path("run"))
    path, header, tensors = newest_checkpoint(run)
    tensorfile.write(
        path, header, {name: t * 1e12 if name.startswith("online") else t for name, t in tensors.items()}
    )
    before = {path: path.read_bytes() for path in run.checkpoints.iterdir()}
    result = cli("resume", "run", "--steps", "1M")
    assert result.returncode == 1 and "no longer finite" in result.stdout
    assert run.status().state is State.CRASHED
    assert {path: path.read_bytes() for path in run.checkpoints.iterdir()} == before


def test_a_trainer_whose_directory_is_gone_leaves_the_next_one_alone():
    first, run = start_run()
    wait_for_state(run, State.TRAINING)
    run.path.rename("moved")
    second, _ = start_run(seed=1, steps=300)
    assert (first.wait(30), second.wait(30)) == (1, 0)
    assert "removed or moved" in first.stdout.read()
    assert (run.status().state, run.status().pid) == (State.FINISHED, second.pid)
    assert_history_is_whole(run)
    assert Run(Path("moved")).status().state is State.CRASHED


def test_running_out_of_gpu_memory_names_the_setting():
    assert "--replay-capacity" in process.explain(
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate")
    )


def test_a_live_run_from_the_shell(monkeypatch):
    trainer, run = harness.start(*harness.flags()), Run(Path("runs/Breakout-nature-0"))
    wait_for_state(run, State.TRAINING)
    twin = harness.start(*harness.flags())
    assert twin.stdout.readline() == f"Run directory: {run}\n"
    wait_for(lambda: run.status().score is not None)
    (listed,) = json.loads(cli("runs", "--json").stdout)
    assert listed["state"] == "TRAINING" and listed["step"] > 0 and listed["steps_per_second"] > 0

    link.address(run).unlink()  # as a cleaner of /tmp would
    wait_for(link.address(run).exists)
    assert "Paused" in cli("pause").stdout and "PAUSED" in cli("runs").stdout
    assert "Going on" in cli("unpause", "Breakout-nature-0").stdout

    monkeypatch.setattr(directory, "STALL_SECONDS", 1.5)
    trainer.send_signal(signal.SIGSTOP)
    assert f"process {trainer.pid}" in wait_for_state(run, State.STALLED).problem
    with pytest.raises(UserError, match="has not moved"):
        send(run, "unpause")
    trainer.send_signal(signal.SIGCONT)
    wait_for_state(run, State.TRAINING)

    assert "Saved and stopped" in cli("stop").stdout
    assert not run.is_locked()
    assert (trainer.wait(), twin.wait()) == (0, 0)
    harness.assert_refused(cli("pause"), "no live run")


def test_saving_and_resuming_take_little_memory():
    def peak(pid):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024

    options = {"warmup_steps": 25_000, "replay_capacity": 25_000, "envs": 4, "max_game_frames": 10**5}
    for _ in range(2):
        trainer, run = start_run(**options)
        wait_for(lambda run=run: link.address(run).exists())
        step = wait_for_state(run, State.TRAINING).step
        wait_for(lambda run=run, step=step: run.status().step > step + 300)
        steady = psutil.Process(trainer.pid).memory_info().rss
        send(run, "save")
        assert peak(trainer.pid) < 1.2 * steady
        os.kill(trainer.pid, signal.SIGTERM)
        trainer.wait()
