"""A label names a run, and is no part of its settings."""

import json
from pathlib import Path

import pytest

from dqn_tui.cli import runs
from dqn_tui.runs import directory, labels, launch
from dqn_tui.runs.directory import Run
from tests import harness, resting
from tests.harness import assert_refused, call

pytestmark = pytest.mark.usefixtures("workdir")


@pytest.fixture
def no_trainer(monkeypatch):
    monkeypatch.setattr(runs, "open_run", lambda claim, *_: claim.release() or 0)


def test_a_name_is_given_changed_and_taken_away(no_trainer):
    run = Run(Path("runs/Pong-nature-0"))
    assert call("pong", "--name", "  [b]lr 1e-4 é\n").returncode == 0
    settings = run.config.read_bytes()
    assert labels.label(run) == "[b]lr 1e-4 é" and b"1e-4" not in settings
    assert "[b]lr 1e-4 é" in call("runs").stdout
    assert json.loads(call("runs", "--json").stdout)[0]["label"] == "[b]lr 1e-4 é"
    for flags, label in (([], "[b]lr 1e-4 é"), (["--name", "two"], "two"), (["--name", ""], "Pong-nature-0")):
        assert call("resume", *flags).returncode == 0
        assert (labels.label(run), run.config.read_bytes()) == (label, settings)


def test_a_name_that_is_too_long_is_refused_before_anything_is_made():
    assert_refused(call("pong", "--name", "x" * 81), "81 characters", "at most 80")
    assert not Path("runs").exists()


def test_the_same_settings_under_another_name_are_another_run():
    first = launch.train(harness.small(), None, label="a")
    second = launch.train(harness.small(), None, label="b")
    assert [labels.label(claim.run) for claim in (first, second)] == ["a", "b"]
    assert launch.train(harness.small(), None, label="a").path == first.run.path
    first.release()
    second.release()


def test_a_file_that_was_edited_gives_one_printable_line():
    run = resting.run("run")
    (run.path / labels.FILE).write_bytes(b"\xef\xbb\xbfmy\r\nrun\x1b[2J\r\n")
    assert labels.label(run) == "my run?[2J"


def test_a_command_takes_a_label_for_a_run():
    for name, label in (("a", "low rate"), ("b", "seeds"), ("c", "seeds"), ("d", "a")):
        labels.write(resting.run(f"runs/{name}"), label)
    assert directory.find("low rate").path == directory.find("a").path == Path("runs/a")
    assert_refused(call("attach", "seeds"), "runs/b", "runs/c")
    assert_refused(call("attach", "low rat"), "did you mean low rate")
