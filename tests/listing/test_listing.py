"""Every run is listed as it is, whatever has happened to it or to the others."""

import contextlib
import errno
import json
import os
import random
import shutil
from pathlib import Path

import pytest

from dqn_tui.listing import reading, scanner
from dqn_tui.listing.survey import Survey
from dqn_tui.runs import labels, locks, metrics, registry
from dqn_tui.runs.messages import Level, State, Verdict
from tests import harness, resting
from tests.fixtures import stored
from tests.report.made import make_run

pytestmark = pytest.mark.usefixtures("workdir")


class Watcher:
    """A scanner in this process, which reads again at once and soon gives up waiting."""

    def __init__(self, monkeypatch):
        for period in ("_LIVE_SECONDS", "_RESTING_SECONDS"):
            monkeypatch.setattr(scanner, period, 0)
        self._scanner, self.found = scanner.Scanner(patience=0.2), {}

    def _states(self):
        for update in self._scanner.scan():
            self.found |= {str(path.relative_to(Path.cwd())): found for path, found in update.changed.items()}
        return update.complete and {name: found.state for name, found in self.found.items() if found}

    def sees(self, states):
        try:
            harness.wait_for(lambda: self._states() == states, 20)
        except AssertionError:
            assert self._states() == states


@pytest.fixture
def watcher(monkeypatch):
    return Watcher(monkeypatch)


def listed(path, *state, **status):
    run = resting.run(path, *state, **status)
    registry.add(run.path)
    return run


def test_a_run_is_summed_up_and_kept_fresh(watcher):
    verdict = Verdict(Level.WARNING, "no reward yet")
    run = listed("far/a", State.TRAINING, step=5000, score=-20.5, steps_per_second=99, verdict=verdict)
    lock = locks.take(run.lock)
    labels.write(run, "mine")
    watcher.sees({"far/a": "TRAINING"})
    found = watcher.found["far/a"]
    assert (found.label, found.game, found.done, found.total) == ("mine", "Pong", 5000, 50_000_000)
    assert (found.score, found.steps_per_second, found.verdict) == (-20.5, 99, verdict)
    os.close(lock)  # as a kill does, which changes no file
    watcher.sees({"far/a": "CRASHED"})
    resting.run("runs/new")
    registry.add(resting.sweep("far/sweep").path)
    cell = "far/sweep/Pong-nature-0"
    watcher.sees({"far/a": "CRASHED", "runs/new": "STOPPED", "far/sweep": "STOPPED", cell: "STOPPED"})
    assert len(registry.entries()) == 3


def test_runs_that_are_moved_deleted_or_damaged_leave_the_others_alone(watcher):
    names = ("whole", "moved", "deleted", "emptied", "config", "status", "history", "newer")
    runs = {name: listed(f"far/{name}") for name in names}
    registry.add((sweep := resting.sweep("far/sweep")).path)
    cell = {"far/sweep/Pong-nature-0": "STOPPED"}
    watcher.sees({f"far/{name}": "STOPPED" for name in (*names, "sweep")} | cell)

    runs["moved"].path.rename("far/renamed")
    shutil.rmtree(runs["deleted"].path)
    for path in (runs["emptied"].config, runs["config"].config, runs["status"].status_file, sweep.plan_file):
        path.unlink()
    noise = random.Random(0).randbytes(5000)
    for path in (runs["config"].config, runs["status"].status_file, runs["history"].metrics, sweep.plan_file):
        path.write_bytes(noise)
    runs["newer"].status_file.unlink()
    runs["newer"].status_file.write_text('{"format_version": 99}')
    states = dict.fromkeys(("whole", "renamed", "history"), "STOPPED") | {"status": "CRASHED"}
    states |= dict.fromkeys(("deleted", "emptied"), "MISSING")
    states |= dict.fromkeys(("config", "newer", "sweep"), "UNREADABLE")
    watcher.sees({f"far/{name}": state for name, state in states.items()} | cell)
    assert "upgrade dqn-tui" in watcher.found["far/newer"].problem


def test_a_disk_that_hangs_or_has_gone_holds_up_no_other_and_may_come_back(watcher, monkeypatch):
    listed("far/whole")
    hanging, stale = listed("far/hangs"), listed("mount/stale")
    status = hanging.status_file.read_bytes()
    hanging.status_file.unlink()
    os.mkfifo(hanging.status_file)  # opening it never returns

    def refuse(path):
        raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))

    with monkeypatch.context() as gone:
        Path("elsewhere/deep").mkdir(parents=True)
        Path("mount").rename("elsewhere/deep/mount")
        gone.setattr(os, "listdir", refuse)
        watcher.sees({"far/whole": "STOPPED", "far/hangs": "UNREACHABLE", "mount/stale": "UNREACHABLE"})
        assert "Stale file handle" in watcher.found[str(stale)].problem
    Path("elsewhere/deep/mount").rename("mount")
    with hanging.status_file.open("wb") as pipe:
        hanging.status_file.unlink()
        hanging.status_file.write_bytes(status)
        pipe.write(status)
    watcher.sees(dict.fromkeys(("far/whole", "far/hangs", "mount/stale"), "STOPPED"))


def test_a_run_of_format_1_shows_what_it_has_and_is_not_changed(watcher):
    run = stored.unpack("format-1-nature")
    registry.add(run.path)
    before = {path: path.stat().st_mtime_ns for path in (run.path, *run.path.rglob("*"))}
    watcher.sees({"run": "STOPPED"})
    found = watcher.found["run"]
    assert (found.game, found.preset, found.done, found.verdict) == ("Breakout", "nature", 300, None)
    assert before == {path: path.stat().st_mtime_ns for path in (run.path, *run.path.rglob("*"))}


def test_a_trend_shows_learning_and_not_noise():
    def trend(scores):
        return reading.trend([metrics.Episode(100 * n, n, score, 100) for n, score in enumerate(scores)])

    assert trend([0, 0, 5, 5, 10, 10]) == (0, 0.5, 1)
    assert trend([7] * 100) == (0,) * 24 and trend([1, 2]) == ()
    noise = random.Random(0)
    assert max(trend([noise.choice((-21, -20, -19)) for _ in range(2000)])) < 0.2


def test_runs_all_lists_every_folder_as_runs_does():
    make_run(Path("runs/here"), "Pong", 10)
    labels.write(listed("far/a", step=7), "mine")
    registry.add(resting.sweep("far/sweep").path)
    shutil.rmtree(listed("far/gone").path)
    rows = {row["name"]: row for row in json.loads(harness.call("runs", "--all", "--json").stdout)}
    assert set(rows) == {"runs/here", "far/a", "far/gone", "far/sweep/Pong-nature-0"}
    assert rows["far/gone"]["state"] == "MISSING"
    (alone,) = json.loads(harness.call("runs", "far/a", "--json").stdout)
    assert rows["far/a"] == alone | {"name": "far/a", "path": str(Path("far/a").absolute())}
    harness.assert_refused(harness.call("runs", "far", "--all"), "leave out either")


def test_a_survey_says_when_its_scanner_has_died():
    with contextlib.closing(Survey()) as survey:
        survey.start()
        survey._scanner.kill()
        assert survey.complete.wait(60) and harness.wait_for(lambda: survey.ended)
