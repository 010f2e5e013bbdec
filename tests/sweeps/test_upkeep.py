"""A sweep that gains cells, is renamed, or loses its disk. It runs in this process, and no cell trains."""

import contextlib
import errno
import os
import shutil
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from dqn_tui.config.settings import Settings
from dqn_tui.runs import files, final_evaluation, launch, link
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from dqn_tui.sweeps import cell as cells
from dqn_tui.sweeps import grid, keeper, progress, stopping
from dqn_tui.sweeps.directory import Plan, Sweep
from tests import harness
from tests.harness import assert_refused, call

pytestmark = pytest.mark.usefixtures("workdir")
PLUGIN = Path(__file__).parents[1] / "agents/tiny_plugin.py"
CANNOT_SAVE = "Cannot save (No space left on device); the run is safe in memory and keeps trying."


@pytest.fixture
def stage(monkeypatch):
    """A cell's process is replaced by `stage.cell`, which finishes the run. Progress goes to `said`."""

    def finish(run, settings):
        run.checkpoints.mkdir(parents=True, exist_ok=True)
        run.write_settings(settings)
        final_evaluation.write(run, final_evaluation.FinalEvaluation(settings.steps, 0, 1, (1,)))
        return 0, ""

    def run_process(command, _):
        stage.started.append(Path(command[-2]))
        return stage.cell(Run(Path(command[-2])), msgspec.json.decode(command[-1], type=Settings))

    stage = SimpleNamespace(cell=finish, finish=finish, started=[], said=[])
    monkeypatch.setattr(cells, "_run_process", run_process)
    monkeypatch.setattr(progress, "write", stage.said.append)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(keeper, "_PERIOD_SECONDS", 0.01)
    return stage


def sweep(arguments, folder="s"):
    return call("sweep", "--dir", folder, "--device", "cpu", "--jobs", 1, *arguments.split())


def names(folder="s"):
    return [cell.name for cell in Sweep(Path(folder)).plan().cells]


@contextlib.contextmanager
def live_sweep():
    found = Sweep(Path("s"))
    lock = found.claim(Plan(tuple(grid.cells({"game": "Pong"}, {}))))
    try:
        yield found
    finally:
        os.close(lock)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("--games Boxing", ["Pong-nature-0", "Boxing-nature-0", "Pong-nature-1"]),
        ("--games Pong --seeds 2", ["Pong-nature-0", "Pong-nature-1", "Pong-nature-2"]),
        ("--games Pong --presets fast", ["Pong-nature-0", "Pong-fast-0", "Pong-nature-1"]),
        (
            "--games Pong --vary discount=0.99,0.5",
            ["Pong-nature-0", "Pong-nature-discount-0.5-0", "Pong-nature-1"],
        ),
        ("--games Pong --steps 60M", ["Pong-nature-0", "Pong-nature-1"]),
    ],
)
def test_a_sweep_keeps_its_earlier_cells(stage, more, expected):
    stage.cell = lambda *_: (0, "")
    sweep("--games Pong --seeds 0-1")
    stage.cell = stage.finish
    assert sweep(more).returncode == 0 and names() == expected
    assert [path.name for path in stage.started[2:]] == expected
    assert "also goes on with its earlier cells: Pong-nature-" in "".join(stage.said)
    assert f"DONE, {len(expected)} of {len(expected)} done" in stage.said[-1]


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_text("{")])
def test_without_its_plan_it_keeps_the_cells_that_have_runs(stage, spoil):
    sweep("--games Pong")
    spoil(Path("s/sweep.json"))
    assert sweep("--games Boxing").returncode == 0 and names() == ["Pong-nature-0", "Boxing-nature-0"]


def test_earlier_cells_keep_their_plugin(stage):
    sweep(f"--games Pong --plugin {PLUGIN} --network tiny")
    Path(PLUGIN.name).write_text(PLUGIN.read_text() + "# edited\n")
    assert_refused(sweep(f"--games Boxing --plugin {PLUGIN.name} --network tiny"), "another version")
    assert sweep("--games Boxing").returncode == 0 and len(names()) == 2
    assert Path("s/plugins", PLUGIN.name).read_text() == PLUGIN.read_text()


@pytest.mark.parametrize("name", ["..", "../elsewhere"])
def test_a_plan_cannot_put_a_run_outside_its_sweep(name):
    with live_sweep() as found:
        found.plan_file.write_text(found.plan_file.read_text().replace("Pong-nature-0", name))
    assert_refused(call("sweep", "s"), "sweep.json cannot be used")


@pytest.mark.parametrize(("old", "new", "place"), [("a/s", "a/t", "a/t"), ("a", "b", "b/s")])
def test_a_renamed_sweep_goes_on_and_stops_under_its_new_name(stage, old, new, place):
    def cell(run, settings):
        if len(stage.started) == 1:
            Path(old).rename(new)
            return cells._MOVED, ""
        if settings.seed == 1:
            assert Sweep(Path(place)).is_alive()
            Sweep(Path(place)).ask_to_stop()
        return stage.finish(run, settings)

    stage.cell = cell
    assert sweep("--games Pong --seeds 0-2", "a/s").returncode == 0
    assert f"{place}: STOPPED, 2 of 3 done" in stage.said[-1] and not Path(old).exists()


def test_a_removed_sweep_says_so_and_does_not_come_back(stage):
    def cell(*_):
        shutil.rmtree("s")
        return cells._MOVED, ""

    stage.cell = cell
    assert sweep("--games Pong").returncode == 1
    assert "has been removed" in stage.said[-1] and not Path("s").exists()


def test_a_live_sweep_makes_its_lock_and_its_plan_again(stage):
    with live_sweep() as found, keeper.keeping(found):
        found.lock.unlink()
        found.plan_file.unlink()
        harness.wait_for(lambda: found.is_alive() and found.exists())
    assert names() == ["Pong-nature-0"] and not found.is_alive()


def test_a_cell_that_fails_on_a_full_disk_is_still_told(stage, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    def cell(*_):
        monkeypatch.setattr(files, "replacing", refuse)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**9, free=0))
        return 1, "No space left on device"

    stage.cell = cell
    assert sweep("--games Pong").returncode == 1
    assert "Pong-nature-0: FAILED. No space left on device\n" in stage.said
    call("stop", "s")
    assert "The disk that holds s is full" in stage.said[-1]


def test_progress_and_stop_say_that_a_cell_cannot_save_though_its_files_cannot(stage, monkeypatch):
    monkeypatch.setattr(stopping, "_OBSTACLE_SECONDS", 0)
    with live_sweep() as found, contextlib.ExitStack() as stack:
        (cell,) = found.plan().cells
        stack.callback(launch.train(cell.settings, (run := found.run(cell)).path).release)
        status = msgspec.structs.replace(run.stored_status(), state=State.TRAINING)
        run.write_status(msgspec.structs.replace(status, heartbeat=time.time() - 5))
        stack.callback(link.Server(run, msgspec.structs.replace(status, problem=CANNOT_SAVE)).close)
        printer = progress.Printer(found)
        printer.show()
        printer.show()
        assert "".join(stage.said).count(f"Pong-nature-0: {CANNOT_SAVE}") == 1
        assert_refused(call("stop", "s"), "will stop once", CANNOT_SAVE)
        assert found.stop_file.exists()


def test_stop_does_not_wait_for_ever_on_a_sweep_that_is_suspended(monkeypatch):
    monkeypatch.setattr(stopping, "_ANSWER_SECONDS", 0)
    with live_sweep():
        assert_refused(call("stop", "s"), "does not answer")


def test_a_name_stays_text(stage):
    name = "s\x1b[2J\x07\udcff"
    stage.cell = lambda *_: (1, name)
    results = [sweep("--games Pong --dry-run", name), sweep("--games Pong", name), call("stop", name)]
    text = "".join([*stage.said, *(result.stdout + result.stderr for result in results)])
    assert text.replace("\n", "").isprintable() and text.count("[2J") >= 6
