"""What the home screen can do to a run. Each action is a command, which is shown before it is run."""

import shlex
import sys
from typing import NamedTuple

from dqn_tui.listing.summary import READING, UNREADABLE, Summary
from dqn_tui.runs.messages import State
from dqn_tui.text import units


class Request(NamedTuple):
    """A command line."""

    words: tuple[str, ...]
    options: str = ""  # further words, as they were typed
    prints: bool = False  # its result is text, and not a screen

    @property
    def command(self) -> list[str]:
        """No shell ever sees the words."""
        return [sys.executable, "-P", "-m", "dqn_tui", *self.words, *shlex.split(self.options)]

    @property
    def problem(self) -> str:
        try:
            shlex.split(self.options)
        except ValueError:
            return "A quote is left open; put a name that has an apostrophe in double quotes."
        return ""

    def __str__(self) -> str:
        flags = (word if word.startswith("--") else units.shell_word(word) for word in self.words)
        return " ".join(("dqn-tui", *flags, units.printable(self.options))).rstrip()


class Action(NamedTuple):
    verb: str
    key: str  # none if it is only in the palette
    description: str
    example: str = ""  # of further options

    @property
    def takes_several(self) -> bool:
        return self.verb in ("compare", "report", "clean")

    @property
    def takes_sweep(self) -> bool:
        return self.takes_several or self.verb in ("attach", "resume", "stop")

    @property
    def has_screen(self) -> bool:
        return self.verb in ("attach", "resume", "watch", "compare", "explain", "fork")


ACTIONS = {
    action.verb: action
    for action in (
        Action("attach", "enter", "open the dashboard of a run, or the table of a sweep"),
        Action("resume", "r", "go on training from the last checkpoint", "--steps 100M"),
        Action("stop", "s", "save a checkpoint, and end the training"),
        Action("watch", "w", "watch its agent play", "--epsilon 0"),
        Action("compare", "c", "lay the curves of the marked runs over each other", "--metric loss"),
        Action("doctor", "d", "say whether it is working, with the evidence"),
        Action("eval", "", "score its agent on fresh games", "--episodes 100"),
        Action("explain", "", "walk through one of its updates"),
        Action("fork", "", "start a new run from it", "--learning-rate 1e-4"),
        Action("report", "", "make tables and figures of the marked runs", "--format pdf"),
        Action("clean", "", "show what the marked runs take on disk, and free some"),
    )
}


def objection(action: Action, target: Summary) -> str:
    """Why the action cannot be done to this run or sweep, in words that follow its name. Often nothing."""
    if action.verb == "stop" and target.present:
        return "" if target.alive else "is not running."
    if not target.present or (target.state == UNREADABLE and action.verb in ("attach", "resume")):
        return "is still being read." if target.state == READING else f"is {target.state.lower()}."
    if target.is_sweep and not action.takes_sweep:
        return "is a sweep; choose one of its runs."
    if action.verb == "resume" and target.alive and target.state != State.PAUSED:
        return "is running already; enter opens it."
    return ""


def usual_options(action: Action, target: Summary) -> str:
    """A run that has finished can only be resumed with more steps."""
    extends = action.verb == "resume" and target.state == State.FINISHED
    return f"--steps {units.count(2 * target.total)}" if extends else ""
