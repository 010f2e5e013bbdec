import os
import stat
import threading
import time
from pathlib import Path

import msgspec
import pytest

from dqn_tui.runs import directory, launch, link
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from dqn_tui.text.errors import UserError
from tests import harness

pytestmark = pytest.mark.usefixtures("workdir")


def leave(path="run", **status):
    """A run as a trainer that is no longer here would have left it."""
    claim = launch.train(harness.small(steps=1000), Path(path))
    claim.run.write_status(msgspec.structs.replace(claim.run.stored_status(), **status))
    claim.release()
    return claim.run


def test_the_same_command_finds_its_live_run_and_never_overwrites_another():
    first = launch.train(harness.small(), None)
    assert launch.train(harness.small(), None).path == first.run.path == Path("runs/Breakout-nature-0")
    assert launch.train(harness.small(batch_size=8), None).run.path.name == "Breakout-nature-0-2"
    first.release()
    assert launch.train(harness.small(), None).run.path.name == "Breakout-nature-0-3"


def test_two_trainers_cannot_hold_one_directory():
    first = launch.train(harness.small(), Path("run"))
    with pytest.raises(UserError, match="already has a trainer"):
        launch.Claim(first.run, harness.small())
    assert first.run.settings() == harness.small()
    assert first.run.is_locked()


def test_undoing_a_claim_leaves_things_as_they_were():
    Path("empty").mkdir()
    for path in ("a/b/run", "empty"):
        launch.train(harness.small(), Path(path)).undo()
    assert list(Path().rglob("*")) == [Path("empty")]
    run = leave(state=State.STOPPED, step=5)
    before = run.status()
    launch.resume(run, {"device": "cuda"}).undo()
    assert (run.status(), run.settings().device) == (before, "cpu")


def test_other_settings_are_refused_naming_the_difference():
    run = leave(state=State.STOPPED)
    with pytest.raises(UserError, match=r"--seed 0 \(not 3\)"):
        launch.train(harness.small(steps=1000, seed=3), run.path)
    with pytest.raises(UserError, match=r"--batch-size 4 \(not 8\), .*which cannot change"):
        launch.resume(run, {"batch_size": 8, "steps": 2000})
    assert launch.resume(run, {"batch_size": 4, "steps": 2000}).settings == harness.small(steps=2000)
    with pytest.raises(UserError, match="is running, so its settings cannot change"):
        launch.resume(run, {"threads": 2})


def test_a_finished_run_needs_more_steps_to_go_on():
    run = leave(state=State.FINISHED, step=1001)
    assert isinstance(launch.train(harness.small(steps=1000), run.path), Run)
    with pytest.raises(UserError, match="larger --steps"):
        launch.resume(run, {})


def test_a_run_that_is_alive_on_another_host_is_read_only():
    run = leave(state=State.TRAINING, host="elsewhere")
    assert run.status().state is State.TRAINING
    beat = msgspec.structs.replace(run.stored_status(), heartbeat=time.time() + 1)
    threading.Timer(0.3, run.write_status, [beat]).start()
    assert isinstance(launch.resume(run, {}), Run)
    with pytest.raises(UserError, match="running on elsewhere, so it is read-only"):
        harness.send(run, "pause")
    run.write_status(msgspec.structs.replace(run.stored_status(), heartbeat=time.time() - 100))
    assert run.status().state is State.CRASHED


def test_a_trainer_that_died_shows_the_cause_in_its_log():
    run = leave(state=State.TRAINING)
    assert "killed" in run.status().problem
    run.log.write_text("2027-01-01 Training\nFatal Python error: Segmentation fault\n\n  File x.py\n")
    assert (run.status().state, run.status().problem[-18:]) == (State.CRASHED, "Segmentation fault")


def test_a_run_of_a_newer_format_is_refused_by_name():
    run = leave(format_version=3)
    with pytest.raises(UserError, match=r"status\.json has format version 3"):
        launch.resume(run, {})


def test_a_run_is_found_by_path_or_name_or_as_the_newest():
    old, new = leave("runs/old"), leave("runs/new")
    os.utime(old.lock, (0, 0))
    assert [directory.find(typed).path for typed in ("old", "runs/old/", None)] == [
        old.path,
        old.path,
        new.path,
    ]
    with pytest.raises(UserError, match="did you mean old"):
        directory.find("oldd")


def test_only_the_owner_can_reach_the_link_however_long_the_path():
    (path := Path("x" * 200)).mkdir()
    address = link.address(Run(path))
    assert (stat.S_IMODE(address.parent.stat().st_mode), address.parent.stat().st_uid) == (0o700, os.getuid())
    assert len(str(address)) < 100


def test_a_link_folder_of_someone_elses_is_refused(monkeypatch):
    other = 4_000_000_000 + os.getpid()
    monkeypatch.setattr(os, "getuid", lambda: other)
    with pytest.raises(UserError, match="only you can enter"):
        link.socket_folder()
    Path(f"/tmp/dqn-tui-{other}").rmdir()
