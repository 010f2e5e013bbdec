"""Errors that are not bugs."""

import contextlib
import difflib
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
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").startswith(PLUGIN_MODULE_PREFIX):
            cause = f"{type(error).__name__}: {first_line(error)}".rstrip(".: ")
            return f"{frame.f_code.co_filename}, line {line}: {cause}; mend the plug-in."
    return None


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


def explain(error: BaseException) -> str:
    """Any error in one line, for someone who cannot see the process that it ended."""
    if isinstance(error, UserError):
        return first_line(error)
    return _plugin_fault(error) or f"{type(error).__name__}: {first_line(error)}"
