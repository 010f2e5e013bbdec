"""Published learning curves, to lay behind ours. `curves/NOTICE` has their sources and licences."""

import functools
from pathlib import Path
from typing import NamedTuple

from dqn_tui.atari import games
from dqn_tui.config.settings import Settings

DQN, RAINBOW, BTR = "Dopamine DQN", "Dopamine Rainbow", "BTR"
_FRAME_SKIP = 4  # of all three
_DOPAMINE = ("5 seeds, most likely of training games", "The Dopamine Authors, Apache-2.0")
_SOURCES = {
    DQN: _DOPAMINE,
    RAINBOW: _DOPAMINE,
    BTR: ("evaluations, mostly of one seed", "Clark et al. 2025, MIT"),
}
# `fast` and `curious` have no paper. Their n-step returns and priorities are those of Dopamine's Rainbow.
_NEAREST = {"nature": DQN, "drqn": DQN, "fast": RAINBOW, "curious": RAINBOW, "rainbow": RAINBOW, "btr": BTR}


class Curve(NamedTuple):
    """One agent's scores on one game. Nothing was published before the first of `steps`."""

    agent: str
    basis: str  # which games the scores are of
    credit: str
    steps: tuple[float, ...]
    mean: tuple[float, ...]
    low: tuple[float, ...]  # the worst seed's; where there is one seed, this and `high` are the mean
    high: tuple[float, ...]
    protocol: str = "sticky"  # a name in `protocol.NAMED`

    @property
    def label(self) -> str:
        return f"{self.agent}, {self.protocol} actions"


@functools.cache
def curve(agent: str, game: str) -> Curve | None:
    """Of `DQN`, `RAINBOW` or `BTR`, if it was published for this game."""
    path = Path(__file__).with_name("curves") / f"{agent.lower().replace(' ', '_')}.csv"
    rows = (line.split(",", 2) for line in path.read_text().splitlines())
    found = {
        statistic: tuple(map(float, figures.split(",")))
        for rom, statistic, figures in rows
        if rom in ("game", games.roms().get(game))
    }
    if not (mean := found.get("mean")):
        return None
    steps = found["statistic"]  # the header
    return Curve(agent, *_SOURCES[agent], steps, mean, found.get("min", mean), found.get("max", mean))


def for_run(settings: Settings) -> Curve | None:
    """The curve of the agent that is nearest to the run's preset, at the run's own frames to a step."""
    found = curve(_NEAREST[settings.preset], settings.game)
    scale = _FRAME_SKIP / settings.frame_skip
    return found and found._replace(steps=tuple(step * scale for step in found.steps))
