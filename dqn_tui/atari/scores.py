"""The paper's scores, and ours beside them.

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

_HALF_AN_HOUR = 108_000  # frames, the limit of Wang et al.


class Baseline(msgspec.Struct, frozen=True):
    random: float
    human: float

    def normalise(self, score: float) -> float:
        return 100 * (score - self.random) / (self.human - self.random)


class Reference(Baseline, frozen=True):
    dqn: float

    def describe(self) -> str:
        return (
            f"random {units.score(self.random)}, human {units.score(self.human)}, DQN {units.score(self.dqn)}"
        )

    def place(self, score: float) -> str:
        """Where a score stands among these, in words."""
        names = {"random play": self.random, "the paper's human": self.human, "its DQN": self.dqn}
        beaten = [name for name, level in names.items() if score > level]
        if len(beaten) in (0, len(names)):
            return f"{'above' if beaten else 'no better than'} random play, the paper's human and its DQN"
        rest = " and ".join(name for name in names if name not in beaten)
        return f"above {' and '.join(beaten)}, below {rest}"


class Summary(msgspec.Struct, frozen=True):
    mean: float
    std: float
    human_normalized: float | None  # percent; None where the paper has no figure under these rules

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
    """The paper's figures, if it has the game and played it under the same rules."""
    figures = _table("nature2015").get(game)
    return Reference(*figures) if figures and protocol.comparable else None


def baseline(game: str, protocol: Protocol) -> Baseline | None:
    """Random and human scores that were published under the same rules."""
    if protocol == protocol.limited(_HALF_AN_HOUR) and (figures := _table("atari57").get(game)):
        return Baseline(*figures)
    return reference(game, protocol)


def baseline_source(protocol: Protocol) -> str:
    if protocol == protocol.limited(_HALF_AN_HOUR):
        return "Wang et al. 2016, for 57 games of 30 minutes"
    return "Mnih et al. 2015, for 49 games of 5 minutes" if protocol.comparable else ""


def summarise(scores: Sequence[float], paper: Reference | None) -> Summary:
    mean = sum(scores) / len(scores)
    std = math.sqrt(sum((score - mean) ** 2 for score in scores) / max(1, len(scores) - 1))
    return Summary(mean, std, paper.normalise(mean) if paper else None)
