"""Errors that are not bugs."""

import contextlib
import difflib
import errno
import os
import sys
import traceback
from collections.abc import Iterable, Iterator

PLUGIN_MODULE_PREFIX = "dqn_tui_plugin_"


class UserError(Exception):
    """Something a user can put right. The message is one sentence naming the cause and the fix."""


class Damaged(UserError):
    """A stored file is not as it was written."""

    def __init__(self, path: object, reason: str) -> None:
        self.fact = f"{path} cannot be used: {reason}"
        super().__init__(f"{self.fact}; use another file or a backup.")


def suggestion(typed: str, known: Iterable[str], otherwise: str) -> str:
    """The end of a sentence about an unknown name: the nearest known names, or `otherwise`."""
    by_lower = {name.lower(): name for name in known}
    near = difflib.get_close_matches(typed.lower()[:100], by_lower, n=3, cutoff=0.7)
    return f"did you mean {' or '.join(by_lower[name] for name in near)}?" if near else otherwise


def first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0]


def _plugin_fault(error: BaseException) -> str | None:
    """A sentence with the file and line, if the error passed through a plug-in's code."""
    frames = list(traceback.walk_tb(error.__traceback__))[::-1]
    cause = f"{type(error).__name__}: {first_line(error)}".rstrip(".: ")
    fix = "mend the plug-in"
    if isinstance(error, ModuleNotFoundError):
        fix = "a run keeps only the plug-in's own file, so move that code into it, or install the module"
    for frame, line in frames:
        if frame.f_globals.get("__name__", "").startswith(PLUGIN_MODULE_PREFIX):
            return f"{frame.f_code.co_filename}, line {line}: {cause}; {fix}."
    for frame, _ in frames:  # or through a method that its class inherits
        if (owner := type(frame.f_locals.get("self"))).__module__.startswith(PLUGIN_MODULE_PREFIX):
            return f"{place_of(owner)}: in {owner.__name__}.{frame.f_code.co_name}, {cause}; {fix}."
    return None


def place_of(cls: type) -> str:
    return f"{sys.modules[cls.__module__].__file__}, line {vars(cls).get('__firstlineno__', 1)}"


@contextlib.contextmanager
def blaming_plugins() -> Iterator[None]:
    """A fault in a user's own code is theirs to put right, so it becomes a `UserError`."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if fault := _plugin_fault(error):
            raise UserError(fault) from error
        raise


@contextlib.contextmanager
def blaming_files() -> Iterator[None]:
    """What the system refuses is no bug of ours either."""
    try:
        yield
    except OSError as error:
        if not error.errno or isinstance(error, BrokenPipeError):
            raise
        if error.errno == errno.ENOENT and not error.filename and not os.stat(os.curdir).st_nlink:  # noqa: PTH116
            raise UserError("The current directory has been deleted; change to another.") from error
        fix = "give a shorter name" if error.errno == errno.ENAMETOOLONG else "put that right and try again"
        what = f"use {error.filename}" if error.filename else "go on"
        raise UserError(f"Cannot {what} ({error.strerror}); {fix}.") from error


def explain(error: BaseException) -> str:
    """Any error in one line, for someone who cannot see the process that it ended."""
    if isinstance(error, UserError):
        return first_line(error)
    return _plugin_fault(error) or f"{type(error).__name__}: {first_line(error)}"
