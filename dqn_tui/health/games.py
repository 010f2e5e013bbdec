"""A run's scores, set against random play."""

import math
from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.settings import Settings
from dqn_tui.runs import metrics, recent_games

_STANDARD_ERRORS = 3


class Mean(NamedTuple):
    score: float
    error: float  # the standard error
    games: int

    @classmethod
    def of(cls, games: Sequence[float]) -> Mean:
        return cls(float(np.mean(games)), float(np.std(games, ddof=1)) / math.sqrt(len(games)), len(games))


class Chance(NamedTuple):
    score: float  # of random play
    margin: float  # the least gain on it that means anything in this game

    def beaten_by(self, mean: Mean, margins: float = 1) -> bool:
        return mean.score - self.score > max(margins * self.margin, _STANDARD_ERRORS * mean.error)


class Games:
    def __init__(self, settings: Settings) -> None:
        self.steps, self.scores = array("d"), array("d")  # of training games, as they ended
        self._settings, self._evaluation = settings, tuple[float, ...]()
        self.stretch = max(20, settings.envs)  # with fewer games, those that end first would count too much
        usual = Protocol()
        # Published scores say nothing of games that are cut much shorter, or played at another pace.
        self.comparable = (
            settings.max_game_frames >= usual.max_frames and settings.frame_skip == usual.frame_skip
        )
        known = scores.reference(settings.game, usual.under("atari57"))
        self.reference = known if self.comparable else None

    def add(self, row: metrics.Episode | metrics.Eval) -> None:
        if isinstance(row, metrics.Episode):
            self.steps.append(row.step)
            self.scores.append(row.score)
        elif self._settings.eval_max_frames >= min(self._settings.max_game_frames, Protocol().max_frames):
            self._evaluation = row.scores

    def chance(self) -> Chance | None:
        """The published figure, or the warm-up's if that is higher. Without either, the first games'."""
        warm_up = int(np.searchsorted(self.steps, self._settings.warmup_steps, side="right"))
        own = float(np.mean(self.scores[: max(warm_up, self.stretch)])) if self.scores else 0
        if not (known := self.reference):
            return Chance(own, abs(own) / 2) if len(self.scores) >= self.stretch else None
        span = abs(known.human - known.random)
        score = max(known.random, own) if warm_up >= self.stretch else known.random
        return Chance(score, min(max(abs(known.random) / 2, span / 200), span / 20))

    def recent(self) -> Mean | None:
        """Over the games of the headline score."""
        if len(self.scores) < recent_games.FEWEST:
            return None
        return Mean.of(self.scores[-recent_games.counts(self.steps[-recent_games.MOST :])[-1] :])

    def evaluated(self) -> Mean | None:
        return Mean.of(self._evaluation) if len(self._evaluation) >= recent_games.FEWEST else None

    def above_chance(self) -> bool:
        """In training, or in the last evaluation, which has less exploration."""
        chance = self.chance()
        return bool(
            chance and any(mean and chance.beaten_by(mean) for mean in (self.recent(), self.evaluated()))
        )
