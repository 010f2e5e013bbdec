"""A screen goes by what its terminal can do, and by nothing that was only inherited."""

import sys
from pathlib import Path

import pytest

from dqn_tui.render.palette import TRUE_COLOUR
from dqn_tui.ui.terminal import colours
from tests import resting
from tests.terminal import Terminal

pytestmark = pytest.mark.usefixtures("workdir")
CRASHING = """
from dqn_tui.cli import main
from dqn_tui.ui.terminal.driver import Driver
Driver.run_input_thread = lambda self: 1 / 0
main()
"""


@pytest.mark.parametrize(
    ("variables", "in_terminfo", "expected"),
    [
        ("TERM=xterm-256color", 256, 256),
        ("TERM=xterm-256color COLORTERM=truecolor", 256, TRUE_COLOUR),
        ("TERM=xterm COLORTERM=24bit", 8, TRUE_COLOUR),
        ("TERM=xterm-direct", TRUE_COLOUR, TRUE_COLOUR),
        ("TERM=screen.xterm-256color STY=1 COLORTERM=truecolor", 256, 256),
        ("TERM=xterm-256color STY=1 COLORTERM=truecolor", 256, 256),
        ("TERM=screen COLORTERM=truecolor", 8, 16),
        ("TERM=screen-256color STY=1 TMUX=1 COLORTERM=truecolor", 256, 256),
        ("TERM=screen-256color TMUX=1 COLORTERM=truecolor", 256, TRUE_COLOUR),
        ("TERM=linux COLORTERM=truecolor", 8, 16),
        ("TERM=vt100 COLORTERM=truecolor", 0, 0),
        ("TERM=alacritty", 256, 256),
        ("TERM=xterm-ghostty", None, 256),
    ],
)
def test_colours(variables, in_terminfo, expected):
    assert colours.count(dict(pair.split("=") for pair in variables.split()), in_terminfo) == expected


def test_odd_surroundings_odd_keys_and_a_crash():
    resting.run("runs/one")
    with Path("log").open("w") as log:
        misled = Terminal("attach", stderr=log, COLUMNS="200", LINES="10", PYTHONIOENCODING="ascii")
    latin = Terminal("attach", utf8=False)
    resting.sweep("sweeps/many")
    crashing = Terminal("attach", "many", command=[sys.executable, "-c", CRASHING])

    misled.wait_for("q Quit")
    misled.wait_for("╯")
    assert "q Quit" in misled.lines()[-1]
    high_bytes = bytes(range(128, 256)).decode(errors="surrogateescape")
    misled.press(f"{high_bytes}\0\x1a\x1c\x1b[1:2u\x1b[99999999u\x1b[M\udcff\udcc3\udca9\udce9?")
    misled.wait_for("q or ctrl+c")

    latin.wait_for("q Quit")
    latin.press("r")
    latin.wait_for("not set to UTF-8")
    assert latin.output.replace("é".encode(), b"", 1).isascii()

    for terminal in (misled, latin):
        terminal.press("d")
        assert terminal.process.wait(10) == 0
    assert Path("log").read_text() == ""
    assert crashing.process.wait(10) == 1
