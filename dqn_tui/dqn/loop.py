"""Algorithm 1 of Mnih et al. 2015, for several games side by side. The comments follow the paper's lines."""

import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.atari.emulator import Emulator, Step
from dqn_tui.config.streams import Stream
from dqn_tui.dqn.agent import Agent
from dqn_tui.dqn.replay import Row


class Loop:
    """All that decides the weights. `journal` is given each row of the replay, and the rewards to learn."""

    def __init__(self, agent: Agent, journal: Callable[[Row, Tensor], None]) -> None:
        # The agent comes with an empty replay memory D, a random Q, and a target Q̂ that equals Q.
        self.agent, self.settings, self._journal = agent, agent.settings, journal
        self.step = self.update_count = 0
        self.steps_to_refill = 0  # after a resume with a damaged replay; they do not count towards `step`
        self.exploration_rng = Stream.EXPLORATION.generator(self.settings.seed)
        self.sampling_rng = Stream.SAMPLING.generator(self.settings.seed)
        # A round makes this many updates or none, so that shapes stay fixed.
        self.updates_at_once = math.ceil(self.settings.envs / self.settings.update_period_steps)

    def start(self, emulator: Emulator) -> None:
        """Begin the games, and with them the first preprocessed sequence φ₁."""
        self.emulator = emulator
        first = emulator.reset(Stream.GAMES.entropy(self.settings.seed, self.step))
        self._observe(first, np.zeros(emulator.count, np.int64))

    def play_round(self) -> Step:
        """One step t of every game, and the updates that are then due."""
        settings, agent, step_before = self.settings, self.agent, self.step

        # With probability ε select a random action aₜ, and otherwise argmaxₐ Q(φₜ, a; θ).
        q_values, new_games = self._q_values.cpu().numpy(), self.now.lengths == 0
        actions, _ = agent.explorer.choose(q_values, self.step, new_games, self.exploration_rng)

        # Execute aₜ in the emulator, observe the reward rₜ and the next screen, and preprocess φₜ₊₁.
        now = self.emulator.step(actions)

        # Store the transition (φₜ, aₜ, rₜ, φₜ₊₁) in D.
        self._observe(now, actions)

        # Sample random minibatches of transitions from D, and take a gradient step on each: see update.py.
        if self._unlearned_steps() >= self.updates_at_once * settings.update_period_steps:
            self.learn()

        # Every C steps, reset Q̂ = Q.
        if self.step // settings.target_period_steps > step_before // settings.target_period_steps:
            agent.target.load_state_dict(agent.online.state_dict())

        for part in agent.parts:
            part.end_round(self.step)
        return now

    def _observe(self, now: Step, actions: NDArray[np.int64]) -> None:
        """Take the Q-values of the new state, for the next round to act on, and store what led to it."""
        settings, agent, self.now = self.settings, self.agent, now
        if agent.held_out is None:  # the warm-up: given random values, any explorer plays at random
            self._q_values = torch.from_numpy(
                self.exploration_rng.random((settings.envs, agent.actions), "f")
            )
        else:
            self._q_values = agent.q_values(torch.from_numpy(now.stacks), torch.from_numpy(now.lengths == 0))

        terminals = now.game_over | (now.life_lost & settings.life_loss_terminal)
        row = Row(now.stacks[:, -1].copy(), actions, now.rewards, terminals, now.lengths)
        self._journal(row, agent.store(*map(torch.from_numpy, row)))
        steps = int(np.count_nonzero(now.lengths))  # a game's first screen is no step
        if self.steps_to_refill:
            self.steps_to_refill = max(0, self.steps_to_refill - steps)
        else:
            self.step += steps
        if agent.held_out is None and self.step >= max(1, settings.warmup_steps):
            agent.end_warm_up(draw(Stream.HELD_OUT.generator(settings.seed), 1, settings.held_out_states))

    def _unlearned_steps(self) -> int:
        return self.step - self.settings.warmup_steps - self.update_count * self.settings.update_period_steps

    def learn(self) -> None:
        settings, shape = self.settings, (self.updates_at_once, self.settings.batch_size)
        if settings.replay:
            draws = draw(self.sampling_rng, *shape)
        else:  # the ablation: each of the newest transitions once, in order
            draws = torch.arange(math.prod(shape)).view(shape) - self._unlearned_steps()
        all_updates = max(1, (settings.steps - settings.warmup_steps) / settings.update_period_steps)
        self.agent.learn(draws, torch.full((), min(1.0, self.update_count / all_updates)))
        self.update_count += self.updates_at_once


def draw(rng: np.random.Generator, updates: int, batch_size: int) -> Tensor:
    """Random numbers for `Replay.sample`. They come from the host, so a run can move between devices."""
    return torch.from_numpy(rng.integers(2**63, size=(updates, batch_size)))
