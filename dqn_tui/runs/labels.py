"""What a run is called in lists and charts. A label is no setting, so it has a file of its own."""

import contextlib
import os
from pathlib import Path

from dqn_tui.runs import files
from dqn_tui.runs.anchor import Directory
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

FILE = "name.txt"
MAX_CHARACTERS = 80


def _one_line(text: str) -> str:
    return units.printable(" ".join(text.split()))


def checked(typed: str) -> str:
    """The label that `--name` gives. An empty one takes a run's label away."""
    if len(text := " ".join(typed.split())) > MAX_CHARACTERS:
        raise UserError(f"--name has {len(text):,} characters; make it at most {MAX_CHARACTERS}.")
    return _one_line(text)


def write(run: Directory, text: str) -> None:
    if not text:
        files.remove(run.path / FILE)
        return
    with files.replacing(run.path / FILE) as partial:
        partial.write_text(f"{text}\n", encoding="utf-8")


def given(run: Directory) -> str:
    """What `--name` gave, or nothing. It is one printable line, even if the file has been edited."""
    with contextlib.suppress(OSError), (run.path / FILE).open(encoding="utf-8-sig", errors="replace") as file:
        return _one_line(file.read(10 * MAX_CHARACTERS))[:MAX_CHARACTERS]
    return ""


def label(run: Directory) -> str:
    """What `--name` gave, or else the name of its directory. It is printable, but may look like markup."""
    return given(run) or units.printable(Path(os.path.abspath(run.path)).name)  # noqa: PTH100
