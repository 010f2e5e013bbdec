"""Errors that are not bugs."""

import difflib
from collections.abc import Iterable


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


def explain(error: BaseException) -> str:
    """Any error in one line, for someone who cannot see the process that it ended."""
    return (f"{type(error).__name__}: " if not isinstance(error, UserError) else "") + first_line(error)
