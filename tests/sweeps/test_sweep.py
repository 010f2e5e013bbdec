"""Real sweeps, of real processes."""

import json
import os
import signal
import socket
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from dqn_tui.runs import final_evaluation
from dqn_tui.runs.directory import Run, all_runs
from dqn_tui.runs.messages import State
from dqn_tui.sweeps.directory import Sweep
from tests import harness
from tests.harness import assert_refused, call, cli
from tests.terminal import Terminal

pytestmark = pytest.mark.usefixtures("workdir")
SWEEP = Path("mine")
TESTS = Path(__file__).parents[1]
TINY = ["--plugin", TESTS / "agents/tiny_plugin.py", "--network", "tiny"]


def arguments(seeds, **changes):
    return ["sweep", "--dir", SWEEP, "--seeds", seeds, *TINY, *harness.flags(**changes)]


def run(seed):
    return Run(SWEEP / f"Breakout-nature-{seed}")


def assert_trained_once(run, steps):
    """A step that was played twice, or lost, would show in the history."""
    trains = harness.rows(run, "train")
    assert [row["step"] for row in trains] == sorted({row["step"] for row in trains})
    assert steps <= trains[-1]["step"] == final_evaluation.read(run).trained_steps < steps + 2
    assert run.log.read_text().count("Finished at") == 1


def test_a_killed_sweep_resumes_and_a_failed_cell_stops_no_other():
    command = [*arguments("0-2", steps=1400, eval_period_steps=700), "--jobs", 2]
    first = harness.start(*command)
    harness.wait_for_state(run(0), State.TRAINING)
    harness.send(run(0), "pause")
    status = harness.wait_for_state(run(2), State.TRAINING)
    assert final_evaluation.read(run(1)), "the third cell took the second's place"
    os.kill(status.pid, signal.SIGSEGV)
    harness.wait_for(lambda: Sweep(SWEEP).overview().rows[2].state == "FAILED")
    assert "Segmentation fault" in Sweep(SWEEP).overview().rows[2].problem
    assert_refused(call(*arguments("0-5", steps=1400, eval_period_steps=700)), "running with other cells")
    first.kill()
    paused_at = harness.wait_for_state(run(0), State.STOPPED).step
    untouched = run(1).final_evaluation.stat().st_mtime_ns

    again = cli("sweep", SWEEP)
    assert again.returncode == 0 and "DONE, 3 of 3 done" in again.stdout
    assert f"Resumed at step {paused_at:,}" in run(0).log.read_text()
    assert run(1).final_evaluation.stat().st_mtime_ns == untouched
    for seed in range(3):
        assert_trained_once(run(seed), 1400)
    report = json.loads(call("eval", run(2), "--seed", 2, "--episodes", 2, "--json").stdout)
    assert tuple(report["scores"]) == final_evaluation.read(run(2)).scores
    text = " ".join(call("report", SWEEP).stdout.split())
    assert "fresh games with the best weights" in text and "--plugin tiny_plugin.py" in text
    assert_refused(call(*arguments("0", steps=1400, discount=0.5)), "--discount 0.99 (not 0.5)")


def test_the_screen_opens_dashboards_and_the_sweep_outlives_it():
    command = arguments("0")
    device = command.index("--device")
    command[device : device + 2] = ["--vary", "device=cuda:63,cpu"]
    terminal = Terminal(*command)
    for words in ("FAILED", "cuda:63", "TRAINING", "1 running · 1 failed"):
        terminal.wait_for(words)
    for keys, words in (
        ("\r", "no run yet"),
        ("\x1b[B\r", "Episode return"),
        ("c", "tiny/dead_units"),
        ("d", "2 of 2"),
    ):
        terminal.press(keys)
        terminal.wait_for(words)
    terminal.hang_up()
    terminal.process.wait(2)

    back = Terminal("sweep", SWEEP)
    for keys, words in (("", "TRAINING"), ("q", "Save and stop"), ("d", "To return: dqn-tui sweep mine")):
        back.press(keys)
        back.wait_for(words)
    assert "0 of 2 done, 1 failed" in cli("stop", SWEEP).stdout
    status = Run(SWEEP / "Breakout-nature-device-cpu-0").status()
    assert status.state is State.STOPPED and status.saved_step == status.step > 0


def test_a_sweep_of_format_1_is_listed_reported_and_continued():
    """0.2.1 made it with these flags. Its `rainbow` cell is done, and its `nature` cell is at step 300."""
    periods = {"epsilon_decay_steps": 100, "target_period_steps": 100}
    flags = harness.flags(steps=320, replay_capacity=200, precision="float32", **periods)
    old = Sweep(Path("sweeps/Breakout-bd4e8a"))
    command = ["sweep", "--dir", old, *flags, "--rmsprop-epsilon", 0.01 / 32**2]
    for name in ("sweep", "nature"):
        with tarfile.open(TESTS / f"fixtures/format-1-{name}.tar.xz") as archive:
            archive.extractall("sweeps")
    begun = Run(Path("sweeps/run").rename(old.path / "Breakout-nature-0"))
    before = old.plan_file.read_bytes()

    assert [(row.state, row.step) for row in old.overview().rows] == [("STOPPED", 300), ("DONE", 320)]
    assert f"2 cells in {old}. 1 are to do" in call(*command, "--dry-run").stdout
    assert "Scores: rainbow" in call("report", old).stdout
    assert old.plan_file.read_bytes() == before

    assert f"{old}: DONE, 2 of 2 done" in cli(*command).stdout
    assert Sweep(old.path).plan().cells[1] == old.plan().cells[1]
    assert "Resumed at step 300" in begun.log.read_text()
    assert_trained_once(begun, 320)


def test_a_cluster_that_does_not_answer_is_refused():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert_refused(call(*arguments("0"), "--ray", address), "No Ray cluster answers")


def test_cells_of_a_lost_ray_node_resume_on_another_and_save_when_their_sweep_is_stopped_or_killed():
    isolated = ["unshare", "--map-current-user", "--keep-caps", "--net"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        isolated = []
    command = [*isolated, sys.executable, Path(__file__).with_name("ray_cluster.py")]
    sweep = ["sweep", *TINY, *harness.flags(steps=1400)]
    result = subprocess.run([*command, *map(str, sweep)], capture_output=True, text=True, timeout=200)
    assert result.returncode == 0 and "DONE, 2 of 2 done" in result.stdout, result.stdout + result.stderr
    for seed in range(2):
        assert_trained_once(run(seed), 1400)
    assert sum("Resumed at step" in run(seed).log.read_text() for seed in range(2)) == 1
    assert result.stdout.count("long: STOPPED") == 4  # each time, by the sweep and by `stop`
    for name in ("long", "killed"):
        (status,) = (run.status() for run in all_runs(Path(name)))
        assert status.state is State.STOPPED and status.saved_step == status.step > 0, name
