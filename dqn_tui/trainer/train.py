"""Algorithm 1 of Mnih et al. 2015, a round at a time."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.agent.dqn import Agent
from dqn_tui.atari.emulator import Emulator, Step
from dqn_tui.config.settings import Settings
from dqn_tui.config.streams import Stream
from dqn_tui.runs.chunks import Rows


class Game(NamedTuple):
    """A whole game that has just ended."""

    score: float
    length: int


class Training:
    """All that decides the weights. Nothing here looks at a clock or knows who is watching.

    `journal` is given every row that goes into the replay.
    """

    def __init__(self, settings: Settings, agent: Agent, journal: Callable[[Rows], None]) -> None:
        self.settings, self.agent, self._journal = settings, agent, journal
        self.step = 0
        self.exploration = Stream.EXPLORATION.generator(settings.seed)
        self.sampling = Stream.SAMPLING.generator(settings.seed)
        self.held_out: Tensor | None = None
        # Updates come in blocks of one size, so that shapes stay fixed. A round runs one block or none.
        self.block = math.ceil(settings.envs / settings.update_period_steps)

    def start_games(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self._store(
            emulator.reset(Stream.GAMES.entropy(self.settings.seed, self.step)), np.zeros(emulator.count)
        )

    def play_round(self) -> list[Game]:
        """One step of every game, and the updates that are due, which run while the emulators do."""
        settings, agent, before = self.settings, self.agent, self.step
        actions, epsilon = np.zeros(settings.envs, np.int64), settings.epsilon(before)

        def act() -> None:
            actions[:] = agent.act(self._now.stacks, self._now.lengths == 0, epsilon, self.exploration)
            self._emulator.send(actions)

        unlearned = before - settings.warmup_steps - agent.updates * settings.update_period_steps
        if unlearned >= self.block * settings.update_period_steps:
            agent.learn(self.block, self.sampling, act, unlearned)
        else:
            act()
        now = self._emulator.receive()
        self._store(now, actions)
        self.step += int(np.count_nonzero(now.lengths))

        if self.step // settings.target_period_steps > before // settings.target_period_steps:
            agent.learner.copy_to_target()
        if self.held_out is None and self.step >= settings.warmup_steps:
            self.held_out = agent.end_warm_up(Stream.HELD_OUT.generator(settings.seed))
        return [Game(float(now.scores[i]), int(now.lengths[i])) for i in np.flatnonzero(now.ended)]

    def _store(self, now: Step, actions: NDArray[np.number]) -> None:
        self._now = now
        terminals = now.game_over | (now.life_lost & self.settings.life_loss_terminal)
        screens = now.stacks[None, :, -1].copy()
        row = Rows(
            screens, actions[None].astype(np.uint8), now.rewards[None], terminals[None], now.lengths[None]
        )
        self.agent.remember(row)
        self._journal(row)
