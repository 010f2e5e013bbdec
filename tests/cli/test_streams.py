"""Odd names stay text, and an output that fails gets one sentence."""

import io
import json
import os
import subprocess
from pathlib import Path

import pytest

from dqn_tui.cli import output
from dqn_tui.runs import progress
from dqn_tui.runs.messages import Notice, State
from dqn_tui.text import streams, units
from dqn_tui.ui import session
from tests import harness, resting
from tests.harness import assert_refused, call

pytestmark = pytest.mark.usefixtures("workdir")
ODD = "a\x1b]0;title\x07\x9b2J\r\u202e\udce9\n'b"


def is_text(printed):
    return printed and all(line.isprintable() for line in printed.split("\n"))


def test_no_command_passes_codes_on(capfd):
    stored = ODD.replace("\udce9", "")
    run = resting.run(f"runs/{ODD}", State.CRASHED, problem=stored, notices=(Notice(1, stored),))
    sweep = resting.sweep(f"sweeps/{ODD}2")
    for arguments in (
        ["runs"],
        ["runs", f"{ODD}3"],
        ["attach", "--headless"],
        ["stop", sweep],
        ["attach", sweep],
    ):
        result = call(*arguments)
        assert is_text(result.stdout + result.stderr)
    for arguments in (
        ["stop", run],
        ["save", run],
        [ODD],
        ["pong", "--plugin", ODD],
        ["pong", "--config", ODD],
    ):
        assert_refused(result := call(*arguments))
        assert is_text(result.stderr)
    progress.Printer(run.settings(), f"{run}\n").show(run.status())
    assert is_text(capfd.readouterr().out)


def test_json_keeps_any_name():
    resting.run(f"runs/{ODD}")
    printed = call("runs", "--json").stdout
    assert printed.isascii() and json.loads(printed)[0]["name"] == ODD


def test_json_has_no_nan(capsys):
    output.print_json([float("nan"), 1.5])
    assert capsys.readouterr().out == "[null,1.5]\n"


@pytest.mark.parametrize("state", State)
def test_parting_lines_are_true_and_are_text(state):
    run = resting.run(ODD, state)
    words = session.parting(run, run.stored_status())
    assert is_text(words)
    resting_states = (State.PAUSED, State.STALLED, State.STOPPING)
    assert ("goes on" in words) == (state.alive and state not in resting_states)


def test_a_shell_reads_a_name_back():
    assert subprocess.check_output(["bash", "-c", f"printf %s {units.shell_word(ODD)}"]) == os.fsencode(ODD)


def test_output_is_in_the_streams_own_encoding(monkeypatch):
    monkeypatch.setattr("sys.stdout", stream := io.TextIOWrapper(io.BytesIO(), "latin-1"))
    with streams.guarded():
        print("é ε", flush=True)
    assert stream.buffer.getvalue() == b"\xe9 ?\n"


@pytest.mark.parametrize(
    ("line", "status", "sentence"),
    [
        ("runs >/dev/full", 2, "Cannot write the output (No space left on device); send it elsewhere.\n"),
        ("--help >/dev/full", 2, "Cannot write the output (No space left on device); send it elsewhere.\n"),
        ("attach 2>/dev/full", 2, ""),
        ("runs <&- >&-", 0, ""),
    ],
)
def test_a_stream_that_is_full_or_closed(line, status, sentence):
    result = subprocess.run(
        ["sh", "-c", f'"$@" {line}', "sh", *harness.COMMAND], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (status, sentence)


def test_a_current_directory_that_has_gone(workdir):
    workdir.rmdir()
    assert_refused(call("pong"), "current directory has been deleted")
    workdir.mkdir()


@pytest.mark.parametrize("name", ["n" * 300, "~nobody-at-all/x"], ids=["long", "no such user"])
def test_a_name_that_nothing_can_have(name):
    for line in (
        *(f"{command} {{}}" for command in ("attach", "resume", "stop", "save", "eval", "sweep", "report")),
        *(f"pong {flag}" for flag in ("--config {}", "--plugin {}.py", "--run-dir /proc/{}")),
        "{}",
        "export bundled -o {}.safetensors",
    ):
        assert_refused(call(*line.format(name).split()))
    assert list(Path().iterdir()) == []
