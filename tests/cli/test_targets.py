"""Commands find what was meant, and ask when they cannot know or would lose something."""

import io
import json
import os
from pathlib import Path

import pytest

from dqn_tui.cli import parser, runs, sweeps
from dqn_tui.runs import link, locks
from dqn_tui.runs.messages import State
from tests import resting
from tests.harness import assert_refused, call

pytestmark = pytest.mark.usefixtures("workdir")


@pytest.fixture
def hold():
    """Takes a lock, as a live process would."""
    held = []
    yield lambda path: held.append(locks.take(path))
    for descriptor in held:
        os.close(descriptor)


@pytest.fixture
def sent(monkeypatch):
    commands = []
    monkeypatch.setattr(
        link, "send", lambda run, command: commands.append((str(run), command.verb)) or "Done."
    )
    return commands


@pytest.mark.parametrize(
    ("typed", "command", "game"),
    [
        ("pong --seed 1", "train", "pong"),
        ("train --game Pong", "train", "Pong"),
        ("train Pong", "train", "Pong"),
        ("--preset fast space invaders", "train", "space invaders"),
        ("--game Space Invaders", "train", "Space Invaders"),
        ("ale_py:ALE/Pong-v5", "train", "ale_py:ALE/Pong-v5"),
        ("bench pong", "bench", "pong"),
        ("play pong", "play", "pong"),
        ("eval --random pong", "eval", "pong"),
    ],
)
def test_a_game_needs_no_flag(typed, command, game):
    options = parser.parse(typed.split())
    assert (options.command, options.game, getattr(options, "agent", None)) == (command, game, None)


def test_a_run_that_is_called_as_a_game_is_still_a_run():
    resting.run("runs/pong")
    assert parser.parse(["play", "pong"]).agent == "pong"


def test_help_is_a_command():
    for asked, same in (("help", "--help"), ("help help", "--help"), ("help eval", "eval --help")):
        result = call(*asked.split())
        assert (result.returncode, result.stdout) == (0, call(*same.split()).stdout)
    assert_refused(call("help", "evla"), "did you mean eval")


def test_a_sweep_is_attached_to_listed_and_resumed(monkeypatch):
    sweep = resting.sweep("sweeps/mine")
    (cell,) = (cell.name for cell in sweep.plan().cells)
    for name in (["mine"], ["sweeps/mine"], []):
        assert "sweeps/mine: STOPPED, 0 of 1 done" in call("attach", *name).stdout
    assert not sweep.lock.exists()
    assert f"Run directory: sweeps/mine/{cell}" in call("attach", f"mine/{cell}").stdout

    resting.run("runs/alone")
    for folder, names in {
        "sweeps": [f"mine/{cell}"],
        "mine": [cell],
        "alone": ["alone"],
        ".": ["runs/alone", f"sweeps/mine/{cell}"],
    }.items():
        assert [row["name"] for row in json.loads(call("runs", folder, "--json").stdout)] == names

    assert_refused(call("pause", "mine"), "is a sweep", "dqn-tui runs sweeps/mine")
    assert_refused(call("resume", "mine", "--steps", 5), "is a sweep")
    monkeypatch.setattr(sweeps, "_follow", lambda target, lock: print("Running", target) or os.close(lock))
    assert call("resume", "mine").stdout.startswith("Running sweeps/mine\n")


def test_a_bare_command_asks_which_of_several_live_ones(hold, sent):
    resting.run("runs/ended")
    hold(resting.run("runs/one", State.TRAINING).lock)
    assert (call("pause").stdout, sent) == ("runs/one: Done.\n", [("runs/one", "pause")])
    hold(resting.sweep("sweeps/many").lock)
    assert_refused(call("stop"), "which to stop: runs/one or sweeps/many.")
    hold(resting.run("runs/two", State.PAUSED).lock)
    for verb in ("stop", "pause", "unpause", "save"):
        assert_refused(call(verb), f"which to {verb}", "runs/one", "runs/two")
    assert len(sent) == 1


def test_resume_lets_a_paused_run_go_on(hold, sent, monkeypatch):
    hold(resting.run("runs/one", State.PAUSED).lock)
    monkeypatch.setattr(runs, "open_run", lambda target, options: 0)
    assert (call("resume").returncode, sent) == (0, [("runs/one", "unpause")])


@pytest.mark.parametrize(
    ("flags", "answer", "asks", "starts"),
    [
        ("100", b"\n", True, False),
        ("100", b"", True, False),
        ("100", b"\xe9\n", True, False),
        ("100", b"Y\n", True, True),
        ("5000", b"", False, True),
        ("100 --headless", b"", False, True),
    ],
)
def test_a_smaller_replay_is_asked_about_first(monkeypatch, flags, answer, asks, starts):
    run = resting.run("runs/one", step=5000, replay_size=5000)
    monkeypatch.setattr(runs, "on_terminal", lambda: True)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(answer)))
    monkeypatch.setattr(runs, "open_run", lambda claim, options: claim.release() or 0)
    before = {path: path.read_bytes() for path in Path().glob("runs/one/*")}
    result = call("resume", "--replay-capacity", *flags.split())
    assert ("5,000 transitions stored, and a replay of 100 deletes the oldest 4,900" in result.stdout) == asks
    assert result.returncode == (0 if starts else 2)
    assert (before == {path: path.read_bytes() for path in run.path.iterdir()}) != starts
