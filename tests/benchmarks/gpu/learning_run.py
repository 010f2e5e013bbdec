"""A real run behind the dashboard, timed by the wall clock with its evaluations and saves."""

import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

import psutil

from dqn_tui.runs import link
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from tests import harness
from tests.benchmarks.tap import SIZE, Tap
from tests.terminal import Terminal

OTHER_SECONDS = 70  # to start, and to try the keys and stop
SAVE_SECONDS = 30


def watch(say, out, game, device, seconds):
    run = Run(Path("run"))
    flags = ["--game", game, "--device", device, "--checkpoint-period-seconds", SAVE_SECONDS]
    flags = harness.flags(game=game, threads=1) if device == "cpu" else flags
    say(f"`dqn-tui {' '.join(map(str, flags))}`\n")
    began, tap = time.monotonic(), Tap(*flags, "--run-dir", run.path)
    try:
        tap.seconds_until("lives")
        picture = time.monotonic() - began
        harness.wait_for(lambda: link.status_of(run).step > run.settings().warmup_steps + 100)
        learning = time.monotonic() - began
        say(f"- The first picture came after {picture:.1f} s, and learning after {learning:.1f} s.")
        _time(say, out, run, tap, seconds)
        tap.leave()
        _try_keys(out, run)
        say("- The keys pause, save, evaluate and stop. dashboard.txt has the screen.")
    finally:
        if run.is_locked():
            os.kill(run.stored_status().pid, signal.SIGKILL)
        _keep(out, run)
    means = [f"{row['mean']:.0f} at {row['step'] / 1e6:.2f}M" for row in harness.rows(run, "eval")]
    say(f"- Evaluations: {', '.join(means) or 'none ended'}.")


def _time(say, out, run, tap, seconds):
    first, pictures, end = link.status_of(run), tap.pictures(), time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, SAVE_SECONDS))
        _keep(out, run)
    harness.wait_for(lambda: link.status_of(run).step > first.step)
    last = link.status_of(run)
    assert last.state is State.TRAINING, f"{last.state}: {last.problem}"
    steps, elapsed = last.step - first.step, last.heartbeat - first.heartbeat
    say(f"- **{steps / elapsed:,.0f} steps/s** by the wall clock: {steps:,} steps in {elapsed:.0f} s.")
    saves, evaluations = run.log.read_text().count("Saved step"), len(harness.rows(run, "eval"))
    rate = (tap.pictures() - pictures) / elapsed
    say(f"- Meanwhile: {saves} saves, {evaluations} evaluations, and {rate:.1f} pictures a second.")
    trainer = psutil.Process(last.pid)
    own, *helpers = (each.memory_full_info().pss / 1e9 for each in (trainer, *trainer.children()))
    say(f"- Main memory: {own:.1f} GB, and {sum(helpers):.1f} GB for {len(helpers)} helper processes.")
    assert "slower" not in run.log.read_text(), "It fell back: see train.log."


def _try_keys(out, run):
    terminal = Terminal("attach", run.path, size=SIZE)
    for words in ("lives", "Q-values", "Quit"):  # a screen arrives from the top down
        terminal.wait_for(words)
    (out / "dashboard.txt").write_text(terminal.text())
    for key, words in ((" ", "PAUSED"), ("s", "Saved step"), ("e", "Evaluation"), ("q", "Save and stop")):
        terminal.press(key)
        terminal.wait_for(words)
    terminal.press("\r")
    harness.wait_for_state(run, State.STOPPED)


def _keep(out, run):
    for path in (run.latest_weights, run.best_weights, run.log):
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(path, out)
