"""With the real client of Weights & Biases, which is offline throughout."""

import json
import queue
import shutil
import struct
from pathlib import Path
from unittest import mock

import psutil
import pytest

from dqn_tui.runs import locks, mirroring
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from dqn_tui.runs.points import Points
from dqn_tui.trainer import mirror, mirror_process
from tests import harness
from tests.harness import assert_refused, call
from tests.report.made import make_run

_BLOCK, _HEADER = 32768, 7  # bytes, in LevelDB's log format


@pytest.fixture(autouse=True)
def _offline(workdir, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.delenv("WANDB_DIR", raising=False)
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(workdir / "account"))


def records(path):
    """Of the file that `wandb sync` would upload, by kind."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, place, message, found = path.read_bytes(), _HEADER, b"", {}
    while place < len(data):
        _, length, part = struct.unpack_from("<IHB", data, place)
        message += data[place + _HEADER : (place := place + _HEADER + length)]
        place += room if (room := -place % _BLOCK) < _HEADER else 0
        if part in (1, 4):  # a whole record, or the last part of one
            record, message = Record.FromString(message), b""
            found.setdefault(kind := record.WhichOneof("record_type"), []).append(getattr(record, kind))
    return found


def logged(found):
    return [
        {item.nested_key[0]: json.loads(item.value_json) for item in row.item} for row in found["history"]
    ]


def notices(run):
    return run.log.read_text() if run.log.exists() else ""


def test_one_id_across_a_kill_and_a_resume_with_no_step_twice():
    trainer, run = harness.start(*harness.flags(), "--run-dir", "run", "--wandb", "team/p"), Run(Path("run"))
    harness.wait_for(lambda: "team/p, offline" in notices(run) and harness.rows(run, "train"))
    harness.send(run, "pause")
    assert_refused(call("resume", "run", "--no-wandb"), "stop it first")
    trainer.kill()
    trainer.wait()
    harness.wait_for(lambda: not locks.is_held(run.path / "wandb.lock"))
    lost = [row["step"] for row in harness.rows(run, "train")]
    steps = run.status().step + 20
    assert harness.cli("resume", "run", "--steps", steps).returncode == 0
    harness.wait_for(lambda: not locks.is_held(run.path / "wandb.lock"))

    killed, resumed = map(records, sorted(run.path.glob("wandb/offline-run-*/*.wandb")))
    for found, exit_code in ((killed, 1), (resumed, 0)):
        head = found["run"][0]
        assert (head.run_id, head.entity, head.project) == (mirroring.read(run).id, "team", "p")
        assert {item.key: item.value_json for item in head.config.update}["game"] == '"Breakout"'
        assert found["exit"][0].exit_code == exit_code
        assert found.keys().isdisjoint({"files", "environment", "stats", "output_raw"})
    assert [row["global_step"] for row in logged(killed)] == lost
    later = [(row["step"], row["loss"]) for row in harness.rows(run, "train") if row["step"] > lost[-1]]
    assert [(row["global_step"], row.get("train/loss")) for row in logged(resumed)] == later != []
    assert "wandb" not in run.config.read_text()


def test_an_evaluation_is_sent_once_even_if_it_ends_after_later_ones():
    run, remote = make_run(Path("run"), "Pong", 1, steps=500, games=5), mock.Mock()
    sent = mirror_process._send(Points(run), remote, mirroring.Record("0" * 16, "p", 500, (1, 2, 4, 5)))
    mirror_process._send(Points(run), remote, sent)
    remote.log.assert_called_once_with({"global_step": 300, "time/time_elapsed": 3, "eval/mean_reward": 2})


def test_a_mirror_that_hangs_holds_up_no_training_and_one_that_dies_is_told_of():
    trainer, run = harness.start(*harness.flags(), "--run-dir", "run", "--wandb", "p"), Run(Path("run"))
    harness.wait_for_state(run, State.TRAINING)
    (child,) = psutil.Process(trainer.pid).children()
    child.suspend()
    try:
        step = run.status().step
        harness.wait_for(lambda: run.status().step > step)
    finally:
        child.kill()
    harness.wait_for(lambda: "Weights & Biases: Its process was killed" in notices(run))
    trainer.terminate()
    assert trainer.wait() == 0 and run.status().state is State.STOPPED


def test_a_fault_is_told_and_the_mirror_starts_again_but_is_not_waited_for_long(monkeypatch):
    monkeypatch.setattr(mirror, "RETRY_SECONDS", 0)
    monkeypatch.setattr(mirror, "PATIENCE_SECONDS", 0.01)
    run, told = make_run(Path("run"), "Pong", 1), queue.Queue()
    mirroring.choose(run, "p")
    (run.path / "wandb.lock").mkdir()
    (tended := mirror.Mirror(run, told.put)).start()
    first = tended._process
    assert "wandb.lock" in told.get(timeout=60)
    harness.started.append(
        second := harness.wait_for(lambda: tended._process is not first and tended._process)
    )
    psutil.Process(second.pid).suspend()
    tended.close(crashed=False)
    assert second.poll() is None and told.empty()


def test_only_the_account_that_asked_sends_and_only_that_very_run(monkeypatch):
    run = make_run(Path("run"), "Pong", 1)
    mirroring.choose(run, "p")
    renamed, copy, told = (
        Run(run.path.rename("renamed")),
        Run(shutil.copytree(Path("renamed"), Path("copy"))),
        [],
    )
    assert (mirroring.chosen(renamed), mirroring.chosen(copy)) == ("p", None)
    mirroring.choose(renamed, mirroring.OFF)
    mirror.Mirror(renamed, told.append).start()
    mirroring.choose(renamed, "p")
    assert mirroring.read(renamed) == mirroring.read(copy) and not told
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("someone-else").absolute()))
    mirror.Mirror(renamed, told.append).start()
    assert "nothing is sent until you give --wandb" in told[0] and not renamed.log.exists()


def test_refusals():
    Path("theirs.toml").write_text('game = "Pong"\nwandb = "theirs"')
    assert_refused(call("--config", "theirs.toml"), "--wandb PROJECT")
    for project in ("", "a/b/c", "a:b", "x" * 129):
        assert_refused(call("Pong", "--wandb", project), "TEAM/PROJECT")
    assert_refused(call("sweep", "--games", "Pong", "--vary", "wandb=a,b"), "unknown setting")
    assert not Path("runs").exists()
