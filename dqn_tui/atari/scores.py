"""The paper's scores, and ours beside them.

`nature2015.csv` is from Mnih et al. 2015, "Human-level control through deep reinforcement learning",
Nature 518, Extended Data Table 2.
"""

import csv
import functools
import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from dqn_tui import units
from dqn_tui.atari import games
from dqn_tui.atari.protocol import Protocol


class Reference(msgspec.Struct, frozen=True):
    random: float
    human: float
    dqn: float

    def describe(self) -> str:
        return (
            f"random {units.score(self.random)}, human {units.score(self.human)}, DQN {units.score(self.dqn)}"
        )

    def ranking(self) -> list[tuple[str, float]]:
        """The best first."""
        players = [("Random play", self.random), ("Paper's human", self.human), ("Paper's DQN", self.dqn)]
        return sorted(players, key=lambda player: -player[1])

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
def _table() -> dict[str, Reference]:
    rows = csv.DictReader(Path(__file__).with_name("nature2015.csv").read_text().splitlines())
    return {row["rom_id"]: msgspec.convert(row, Reference, strict=False) for row in rows}


def reference(game: str, protocol: Protocol) -> Reference | None:
    """The paper's figures, if it has the game and played it under the same rules."""
    return _table().get(games.roms()[game]) if protocol.comparable else None


def summarise(scores: Sequence[float], paper: Reference | None) -> Summary:
    mean = sum(scores) / len(scores)
    std = math.sqrt(sum((score - mean) ** 2 for score in scores) / max(1, len(scores) - 1))
    return Summary(mean, std, 100 * (mean - paper.random) / (paper.human - paper.random) if paper else None)
