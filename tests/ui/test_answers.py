"""What terminals say of themselves. The answers of kitty, xterm, Konsole, mlterm and VTE are real ones."""

import pytest
from textual.geometry import Size

from dqn_tui.ui.terminal.answers import Answers, Graphics

CELL, KITTY_OK = "\x1b[6;17;8t", "\x1b_Gi=1;OK\x1b\\"
XTERM = "\x1bP>|XTerm(379)\x1b\\\x1b[>19;379;0c\x1b[6;13;6t\x1b[?63;1;2;4;6;9;15;16;22;28c"
KITTY = f"\x1bP>|kitty(0.26.5)\x1b\\\x1b[>1;4000;26c{CELL}\x1b[?62;c"
KONSOLE = f"\x1bP>|Konsole 22.12.3\x1b\\\x1b[>1;115;0c{CELL}\x1b[?62;1;4c"
MLTERM = f"\x1b[>24;279;0c{CELL}\x1b[?63;1;2;3;4;6;7;15;18;22;29c"


@pytest.mark.parametrize(
    ("first", "second", "graphics", "sextants"),
    [
        pytest.param(KITTY, KITTY_OK, Graphics("kitty", Size(8, 17)), True, id="kitty"),
        pytest.param(KITTY, "\x1b_Gi=1;EINVAL:no\x1b\\", None, True, id="kitty refusing"),
        pytest.param(KONSOLE, KITTY_OK, Graphics("kitty", Size(8, 17)), False, id="Konsole"),
        pytest.param(XTERM, "\x1b[?1;0;16S", Graphics("sixel", Size(6, 13), 16), False, id="xterm"),
        pytest.param(MLTERM, "\x1b[?1;3;0S", Graphics("sixel", Size(8, 17)), False, id="mlterm"),
        pytest.param("\x1b[6;0;0t\x1b[?62;4c", "", None, False, id="no size of cell"),
        pytest.param("\x1b[>65;7006;1c\x1b[?65;1;9c", None, None, True, id="VTE"),
        pytest.param("\x1b[>65;5402;1c\x1b[?65;1;9c", None, None, False, id="old VTE"),
        pytest.param(f"\x1bP>|tmux 3.5a\x1b\\{CELL}\x1b[?1;2;4c", None, None, False, id="tmux"),
        pytest.param(f"{CELL}\x1b[?4;6c", None, None, False, id="a model number of 4"),
        pytest.param("", None, None, False, id="silent"),
    ],
)
def test_what_the_answers_mean(first, second, graphics, sextants):
    answers = Answers()
    assert answers.take(first) == ""
    assert bool(answers.follow_up()) == answers.awaited == (second is not None)
    assert answers.take(second or "") == ""
    assert (answers.graphics, answers.sextants) == (graphics, sextants)


def test_no_part_of_an_answer_is_taken_for_a_key_wherever_it_is_cut():
    typed = f"q{KITTY}\x1b[A\x1b[6;5~\x1b[6;2R"
    for size in range(1, len(typed)):
        answers = Answers()
        keys = [answers.take(typed[start : start + size]) for start in range(0, len(typed), size)]
        assert "".join(keys) == "q\x1b[A\x1b[6;5~\x1b[6;2R"
        assert answers.sextants


def test_escape_is_held_only_while_an_answer_may_be_beginning():
    answers = Answers()
    assert [answers.take("\x1b"), answers.take("")] == ["", "\x1b"]
    assert [answers.take("\x1b[?62"), answers.take(""), answers.take(";c\x1b")] == ["", "", "\x1b"]
