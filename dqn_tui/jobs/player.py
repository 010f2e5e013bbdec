"""The game on show: one emulator at the console's speed, apart from those that train."""

import threading
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from dqn_tui.agent import policy
from dqn_tui.agent.network import Network
from dqn_tui.atari.emulator import ColourTwin, Emulator
from dqn_tui.atari.protocol import Protocol
from dqn_tui.runs.messages import View


class Player:
    """Plays on the CPU with its own copy of the weights, and its own random stream."""

    def __init__(self, game: str, protocol: Protocol, stack: int, dtype: torch.dtype) -> None:
        self._emulator, self._twin = Emulator(game, protocol, stack), ColourTwin(game, protocol)
        self.action_names = self._emulator.action_names
        self._network = Network(len(self.action_names), stack, dtype)
        self._lock = threading.Lock()

    def load(self, weights: Mapping[str, Tensor]) -> None:
        """May be called from another thread."""
        with self._lock:
            self._network.load(weights)

    def start(self, entropy: Sequence[int], epsilon: float) -> View:
        self._rng = np.random.default_rng(entropy)
        self._now, self._screens = self._emulator.reset(entropy), self._twin.reset(entropy)
        return self._decide(epsilon)

    def step(self, epsilon: float) -> View:
        """Take the action that the last view showed as chosen, and choose the next."""
        self._emulator.send(self._actions)
        self._screens = self._twin.step(self._actions)
        self._now = self._emulator.receive()
        return self._decide(epsilon)

    def _decide(self, epsilon: float) -> View:
        now = self._now
        with self._lock:
            q = policy.q_values(self._network, torch.from_numpy(now.stacks)).numpy()
        self._actions, random = policy.epsilon_greedy(lambda: q.argmax(1), 1, q.shape[1], epsilon, self._rng)
        return View(
            screens=self._screens.tobytes(),
            network_input=now.stacks[0, -1].tobytes(),
            action_names=self.action_names,
            q_values=tuple(q[0].tolist()),
            action=int(self._actions[0]),
            random=bool(random[0]),
            score=float(now.scores[0]),
            lives=int(now.lives[0]),
            length=int(now.lengths[0]),
        )
