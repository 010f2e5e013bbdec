"""A small real run, put through what people and machines do to one."""

import contextlib
import json
import random
import socket
import time
from pathlib import Path

import msgspec
import psutil
import pytest

from dqn_tui.agents import loading
from dqn_tui.runs import directory, launch, metrics, weights
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from dqn_tui.text.errors import Damaged
from tests import harness
from tests.harness import call, cli, send, wait_for
from tests.trainer.checks import QUICK, assert_history_is_whole

pytestmark = pytest.mark.usefixtures("workdir")


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(metafunc.config.getoption("trials")))


def flip(path):
    with path.open("r+b") as file:
        file.seek(middle := path.stat().st_size // 2)
        byte = file.read(1) or b"\0"
        file.seek(middle)
        file.write(bytes([byte[0] ^ 0x55]))


def halve(path):
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size // 2)


def whole_weights(run):
    found = {}
    for path in (*run.path.rglob("*.safetensors"), *run.states()):
        with contextlib.suppress(Damaged):
            found[path] = weights.read(path).header.step
    return found


class Trial:
    def __init__(self, seed):
        self.rng, self.run, self.trainer = random.Random(seed), Run(Path("top/run")), None
        self.saved_step, self.saved_rows, self.harmed, self.names = 0, set(), False, 0
        self.resume(*harness.flags(**QUICK, replay_capacity=300), "--run-dir")

    def resume(self, *command):
        if self.trainer:
            return
        trainer = harness.start(*command or ["resume"], self.run.path)
        wait_for(lambda: trainer.poll() is not None or self._goes_round(trainer))
        if trainer.poll() is not None:  # only an edited config.toml may be refused, and with a way on
            assert trainer.returncode == 2 and "delete" in trainer.stdout.read()
            self.run.config.unlink()
            self.resume()
            return
        self.trainer = trainer
        self.train()
        if self.harmed or not self.saved_step:
            self.save()
        self.harmed = False

    def _goes_round(self, trainer):
        status = self.run.stored_status()
        return status.pid == trainer.pid and status.state.moving

    def train(self):
        if self.trainer:
            time.sleep(self.rng.uniform(0.05, 0.3))

    def save(self):
        if self.trainer:
            send(self.run, "pause")
            send(self.run, "checkpoint")
            self.saved_step = max(self.saved_step, *self.run.states().values())
            copies = (self.run.metrics, self.run.metrics_copy)  # one may have a row that was damaged
            self.saved_rows |= set.intersection(*(set(path.read_bytes().splitlines()) for path in copies))
            send(self.run, "unpause")

    def kill(self):
        if self.trainer:
            self.trainer.kill()
            self.trainer.wait()
            self.trainer = None

    def rename(self):
        self.names += 1
        path = self.run.path
        if self.names % 2:
            self.run = Run(path.rename(path.with_name(f"run{self.names}")))
        else:
            self.run = Run(path.parent.rename(f"top{self.names}") / path.name)

    def harm(self):
        """One file. Nothing more is harmed until a trainer has started and saved again."""
        if self.harmed:
            self.kill()
            self.resume()
        paths = [path for path in sorted(self.run.path.rglob("*")) if path.is_file()]
        paths = [path for path in paths if path.suffix != ".partial" and "set-aside" not in path.parts]
        kind = self.rng.choice(sorted({path.suffix for path in paths}))
        path = self.rng.choice([path for path in paths if path.suffix == kind])
        harm = self.rng.choice([flip, halve, Path.unlink])
        print(harm.__name__, path)
        harm(path)
        self.harmed = True

    def check(self):
        """A live trainer is frozen meanwhile, or it might keep a snapshot between two looks."""
        if not self.trainer or self.trainer.poll() is not None:
            self._check_files()
            return
        (process := psutil.Process(self.trainer.pid)).suspend()
        wait_for(lambda: process.status() == psutil.STATUS_STOPPED)
        self._check_files()
        process.resume()

    def _check_files(self):
        found = whole_weights(self.run)
        assert max(found.values()) >= self.saved_step
        own = max(step for path, step in found.items() if "set-aside" not in path.parts)
        agent = loading.read(source := loading.find(str(self.run.path)), None)
        assert agent.header.step == own
        assert own == max(found.values()) or "set-aside" in source.why
        kept = [path.read_bytes().splitlines() for path in self.run.path.rglob("*.jsonl")]
        assert self.saved_rows <= {row for rows in kept for row in rows}


def test_whatever_happens_the_newest_weights_can_be_evaluated_and_their_history_is_there(seed):
    trial = Trial(seed)
    actions = [trial.train, trial.save, trial.kill, trial.resume, trial.rename, trial.harm]
    for action in trial.rng.sample(actions, 14, counts=[2, 2, 2, 3, 2, 3]):
        print(action.__name__)
        action()
        trial.check()
    trial.kill()
    trial.resume()
    assert "Saved and stopped" in call("stop", trial.run.path).stdout
    trial.trainer.wait()
    trial.check()
    assert_history_is_whole(trial.run)
    result = json.loads(call("eval", trial.run.path, "--episodes", 1, "--json").stdout)
    assert result["step"] == trial.run.status().step


def test_a_live_run_follows_its_directory_and_makes_again_what_is_deleted():
    trainer, run = harness.start_run(**QUICK)
    wait_for(lambda: run.metrics.exists() and len(harness.rows(run)) > 1)
    run = Run(run.path.rename("renamed"))
    rows, config = harness.rows(run), run.config.read_text()
    for path in (run.metrics, run.lock, run.log, run.config, *run.states()):
        path.unlink()
    assert run.status().state.alive
    wait_for(lambda: run.is_locked() and run.metrics.exists() and run.config.exists() and run.states())
    assert harness.rows(run)[: len(rows)] == rows and run.config.read_text() == config

    send(run, "checkpoint")
    (blocked := run.checkpoints / "latest.safetensors.partial").mkdir()
    harness.assert_refused(call("save", "renamed"), "Cannot save", "latest.safetensors")
    blocked.rmdir()
    assert "Saved and stopped" in call("stop", "renamed").stdout and trainer.wait() == 0
    assert weights.read(run.latest_weights).header.step == run.status().step > 0
    assert "Saved step" in run.log.read_text() and not Path("run").exists()
    assert_history_is_whole(run)

    run.status_file.unlink()
    run.metrics.unlink()
    assert run.status().state is State.STOPPED and len(metrics.Reader(run).new_rows()) > len(rows)
    run.config.write_text(config.replace("Breakout", "Pong"))
    harness.assert_refused(call("resume", "renamed"), "--game Breakout (not Pong)")
    run.config.unlink()
    result = cli("resume", "renamed", "--replay-capacity", 10, "--steps", run.status().step + 10)
    assert result.returncode == 0 and "stored transitions will be deleted" in result.stdout


def test_a_job_that_is_requeued_on_another_host_waits_out_the_dead_trainer(monkeypatch):
    settings, run = harness.small(), Run(Path("run"))
    launch.train(settings, run.path).release()
    remote = {"host": f"not-{socket.gethostname()}", "state": State.TRAINING, "heartbeat": time.time()}
    run.write_status(msgspec.structs.replace(run.stored_status(), **remote))
    monkeypatch.setattr(directory, "STALL_SECONDS", 0.5)
    assert run.status().state.alive
    claim = launch.train(settings, run.path)
    assert isinstance(claim, launch.Claim)
    claim.release()
