"""The account's list has whatever was started, and follows it."""

import os
import shutil
from pathlib import Path

import pytest

from dqn_tui.config import account
from dqn_tui.runs import launch, registry
from dqn_tui.sweeps import grid
from dqn_tui.sweeps.directory import Plan, Sweep
from tests import harness, resting

pytestmark = pytest.mark.usefixtures("workdir")


def listed():
    return [str(Path(entry.path).relative_to(Path.cwd())) for entry in registry.entries()]


def start(path):
    launch.train(harness.small(), Path(path)).release()


@pytest.fixture(scope="module")
def folder_between_tests():
    return account.state_folder()


def test_no_test_reaches_the_list_of_whoever_runs_them(folder_between_tests, tmp_path_factory):
    assert folder_between_tests.parent.name.startswith("dqn-tui-tests-")
    assert account.state_folder().is_relative_to(tmp_path_factory.getbasetemp())


def test_whatever_takes_a_directory_is_listed_once_unless_it_is_refused():
    odd = os.fsdecode(b"caf\xe9\n[b]")
    for path in ("one", odd, "one"):
        start(path)
    launch.train(harness.small(), Path("refused"), label="mine").undo()
    assert listed() == ["one", odd]
    assert not Path("refused").exists()


def test_a_sweep_stands_for_its_runs():
    sweep, cells = Sweep(Path("sweep")), grid.cells({"game": "Pong"}, {})
    os.close(sweep.claim(Plan(tuple(cells))))
    assert listed() == ["sweep"]
    launch.train(cells[0].settings, sweep.run(cells[0]).path).release()
    assert listed() == ["sweep"]


@pytest.mark.parametrize(
    ("old", "new", "now"),
    [
        ("work/runs/a", "work/runs/b", "work/runs/b"),
        ("work/runs/a", "work/runs/old/a", "work/runs/old/a"),
        ("work/runs/a", "work/kept/a", "work/kept/a"),
        ("work/runs", "work/runs-1", "work/runs-1/a"),
        ("work", "paper", "paper/runs/a"),
    ],
)
def test_a_run_that_moves_nearby_is_followed(old, new, now):
    start("work/runs/a")
    Path(new).parent.mkdir(exist_ok=True)
    Path(old).rename(new)
    assert registry.follow(registry.entries()[0]) == Path(now).absolute()
    assert listed() == [now]


def test_a_run_is_followed_when_another_has_taken_its_path():
    start("runs/a")
    Path("runs").rename("earlier")
    start("runs/a")
    for entry in registry.entries():
        registry.follow(entry)
    assert listed() == ["runs/a", "earlier/a"]


def test_a_run_that_has_gone_stays_listed_until_it_is_back_or_forgotten():
    start("runs/a")
    shutil.copytree("runs/a", "backup")
    shutil.rmtree("runs")
    (entry,) = registry.entries()
    assert (registry.follow(entry), registry.entries()) == (Path(entry.path), [entry])
    Path("runs").mkdir()
    shutil.copytree("backup", "runs/a")
    assert (registry.follow(entry), listed()) == (Path(entry.path), ["runs/a"])
    registry.forget(Path(entry.path))
    assert listed() == [] and Path("runs/a/config.toml").exists()


def test_attaching_lists_a_run_of_ones_own(monkeypatch):
    resting.run("far/away")
    with monkeypatch.context() as other:
        other.setattr(os, "getuid", lambda: 54321)
        registry.adopt(Path("far/away"))
    assert listed() == []
    assert harness.call("attach", "far/away").returncode == 0
    assert listed() == ["far/away"]


def test_a_list_that_is_damaged_or_cannot_be_written_stops_nothing(monkeypatch):
    start("one")
    wrong = b'{"path":"/a","inode":1,"host":"","started":"now"}'
    for number, content in enumerate((b"", b"\xff", b"[]", b"{}", wrong)):
        (account.state_folder() / f"runs/{number}.json").write_bytes(content)
    assert listed() == ["one"]
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("one/config.toml").absolute()))
    start("two")
    assert listed() == [] and Path("two/config.toml").exists()
