"""What a list shows of a run or a sweep."""

from pathlib import Path

import msgspec

from dqn_tui.runs.messages import Verdict

# States of one that has none of its own to show.
READING, MISSING, UNREACHABLE, UNREADABLE = "READING", "MISSING", "UNREACHABLE", "UNREADABLE"
TREND_POINTS = 24


class Summary(msgspec.Struct, frozen=True):
    path: Path  # absolute
    state: str
    started: float = 0  # when a trainer last did
    alive: bool = False
    problem: str = ""
    label: str = ""  # of `--name`
    is_sweep: bool = False
    game: str = ""
    preset: str = ""
    facts: tuple[str, ...] = ()  # what else sets it apart, such as "seed 0"
    host: str = ""  # if it is alive on another
    done: int = 0  # steps, or a sweep's cells
    total: int = 0
    steps_per_second: float = 0
    score: float | None = None
    verdict: Verdict | None = None
    trend: tuple[float, ...] = ()  # of the games' scores, each between 0 and 1

    @property
    def present(self) -> bool:
        """Whether its directory has answered."""
        return self.state not in (READING, MISSING, UNREACHABLE)


class Changes(msgspec.Struct, frozen=True):
    """From the scanner to the survey."""

    changed: dict[Path, Summary | None]  # None for one that has left the list
    complete: bool  # every place has answered, or has had its time


def as_typed(path: Path, here: Path) -> str:
    """How a command in the directory `here` names it."""
    name = str(path.relative_to(here) if path.is_relative_to(here) and path != here else path)
    return f"./{name}" if name.startswith(("-", "~")) else name
