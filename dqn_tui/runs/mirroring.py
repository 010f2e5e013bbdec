"""Whether a run is mirrored to Weights & Biases, and the rule that it is only when its user asked.

`--wandb` is no setting, so no file of settings, fork or weights file carries it. A run or a sweep holds
only an id. The project that it goes to is noted in the account's own state folder, under that id and the
directory's inode, so neither someone else's run nor a copy of one's own is sent.
"""

import contextlib
import secrets
from pathlib import Path
from typing import Annotated

import msgspec

from dqn_tui.config import account, extras
from dqn_tui.runs import files
from dqn_tui.runs.anchor import Directory
from dqn_tui.text.errors import UserError

FILE = "wandb.json"
OFF = ""  # as a project
_MAX_CHARACTERS, _FORBIDDEN = 128, "\\#?%:"  # W&B's rules for a project's name


class Record(msgspec.Struct, frozen=True):
    """The id, and what has been sent under it."""

    id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]
    project: str = OFF
    step: int = -1  # of the last `train` row
    evaluations: tuple[float, ...] = ()  # the time of each


def read(directory: Directory) -> Record | None:
    return files.read_json(directory.path / FILE, Record)


def write(directory: Directory, record: Record) -> None:
    files.write_json(directory.path / FILE, record)


def _notes() -> Path:
    return account.state_folder() / "wandb"


def _note(directory: Directory, record: Record) -> Path:
    return _notes() / f"{record.id}-{directory.path.stat().st_ino}"


def checked(typed: str) -> str:
    """The project that `--wandb` names. All that could refuse it does so now, before a run is made."""
    names = [name.strip() for name in typed.split("/")]
    fit = all(0 < len(name) <= _MAX_CHARACTERS and name.isprintable() for name in names)
    if not fit or len(names) > 2 or any(character in typed for character in _FORBIDDEN):
        raise UserError(
            f"--wandb takes PROJECT or TEAM/PROJECT, in at most {_MAX_CHARACTERS} characters and with none "
            f"of {' '.join(_FORBIDDEN)}, not {typed[:60]!r}."
        )
    extras.require("wandb", "--wandb")
    try:
        _notes().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"--wandb cannot write to {_notes()} ({error.strerror}); set XDG_STATE_HOME."
        ) from None
    return "/".join(names)


def choose(directory: Directory, project: str | None) -> None:
    """Note what the user has just asked for, if anything. The caller holds the directory's lock."""
    if project is None or (project == OFF and not read(directory)):
        return
    if not (record := read(directory)):
        write(directory, record := Record(secrets.token_hex(8)))
    _notes().mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.replacing(_note(directory, record)) as partial:
        partial.write_text(project, encoding="utf-8")


def chosen(directory: Directory) -> str | None:
    """The project that this account last gave for it, `OFF`, or None if it never gave one."""
    with contextlib.suppress(OSError, UnicodeDecodeError):
        if record := read(directory):
            return _note(directory, record).read_text(encoding="utf-8")
    return None


def inherit(run: Directory, sweep: Directory) -> None:
    """A cell follows its sweep. If that cannot be noted, it trains without a mirror, and says so."""
    try:
        choose(run, project := chosen(sweep))
    except OSError:
        if project == OFF:
            raise


def refuse_change(directory: Directory, project: str | None) -> None:
    """For a run or a sweep that the command does not start, since it is live or has finished."""
    if project not in (None, chosen(directory) or OFF):
        raise UserError(
            f"--wandb can change only as training starts, and {directory} is live or has finished; "
            "stop it first, or give it more --steps."
        )
