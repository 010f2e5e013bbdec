"""Published scores, and ours beside them.

`nature2015.csv` is from Mnih et al. 2015, "Human-level control through deep reinforcement learning",
Nature 518, Extended Data Table 2, and `nature2015_ablation.csv` from its Extended Data Tables 3 and 4.
`atari57.csv` is from Wang et al. 2016, "Dueling network architectures for deep reinforcement learning", as
DQN Zoo tabulates it.
"""

import csv
import functools
import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from dqn_tui.atari import games
from dqn_tui.atari.protocol import Protocol
from dqn_tui.text import units

_WANG = ("atari57", "Wang et al. 2016, for 57 games of 30 minutes")
# By protocol. No person's scores were published with sticky actions, so its users take Wang's.
_REFERENCES = {
    "nature": ("nature2015", "Mnih et al. 2015, for 49 games of 5 minutes"),
    "atari57": _WANG,
    "sticky": _WANG,
}


class Reference(msgspec.Struct, frozen=True):
    random: float
    human: float
    dqn: float | None = None  # only under the `nature` protocol

    @property
    def levels(self) -> list[tuple[str, float]]:
        return [
            ("random", self.random),
            ("human", self.human),
            *([("DQN", self.dqn)] if self.dqn is not None else []),
        ]

    def normalise(self, score: float) -> float:
        return 100 * (score - self.random) / (self.human - self.random)

    def describe(self) -> str:
        return ", ".join(f"{name} {units.score(level)}" for name, level in self.levels)

    def place(self, score: float) -> str:
        """Where a score stands among these, in words."""
        words = {"random": "random play", "human": "the paper's human", "DQN": "its DQN"}
        beaten = [words[name] for name, level in self.levels if score > level]
        rest = [words[name] for name, level in self.levels if score <= level]
        if beaten and rest:
            return f"above {' and '.join(beaten)}, below {' and '.join(rest)}"
        *first, last = beaten or rest
        return f"{'above' if beaten else 'no better than'} {', '.join(first)} and {last}"


class Games(msgspec.Struct, frozen=True):
    """Those of an evaluation that have ended."""

    scores: tuple[float, ...] = ()
    cut: int = 0  # how many reached the frame limit


class Summary(msgspec.Struct, frozen=True):
    mean: float
    std: float
    human_normalized: float | None  # percent; None where nothing was published under these rules

    def describe(self) -> str:
        level = "" if self.human_normalized is None else f" ({round(self.human_normalized):,}% of human)"
        return f"{units.score(self.mean)} ± {units.score(self.std)}{level}"


@functools.cache
def _table(name: str) -> dict[str, tuple[float, ...]]:
    """The columns after the first, by game."""
    _, *rows = csv.reader(Path(__file__).with_name(f"{name}.csv").read_text().splitlines())
    names = {rom: game for game, rom in games.roms().items()}
    return {names[rom]: tuple(map(float, figures)) for rom, *figures in rows}


def suites() -> dict[str, list[str]]:
    return {"nature49": list(_table("nature2015")), "atari57": list(_table("atari57"))}


def ablation() -> dict[str, tuple[float, ...]]:
    """With replay and target, replay only, target only, neither, and the linear model."""
    return _table("nature2015_ablation")


def reference(game: str, protocol: Protocol) -> Reference | None:
    """The published figures that go with this protocol, if they have the game."""
    figures = _table(_REFERENCES[protocol.name][0]).get(game) if protocol.name else None
    return Reference(*figures) if figures else None


def reference_source(protocol: Protocol) -> str:
    return _REFERENCES[protocol.name][1] if protocol.name else ""


def summarise(scores: Sequence[float], paper: Reference | None) -> Summary:
    mean = sum(scores) / len(scores)
    std = math.sqrt(sum((score - mean) ** 2 for score in scores) / max(1, len(scores) - 1))
    return Summary(mean, std, paper.normalise(mean) if paper else None)
