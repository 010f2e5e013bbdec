"""The game on show: one emulator at the console's speed, apart from those that train."""

import threading
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from dqn_tui.agent import policy
from dqn_tui.agent.network import Network
from dqn_tui.architecture import Architecture
from dqn_tui.atari.emulator import ColourTwin, Emulator
from dqn_tui.atari.protocol import Protocol
from dqn_tui.runs.messages import View
from dqn_tui.settings import Settings


class Player:
    """Plays on the CPU with its own copy of the weights, and its own random stream."""

    def __init__(self, settings: Settings, dtype: torch.dtype) -> None:
        game, protocol = settings.game, Protocol.of(settings, settings.max_game_frames)
        self._emulator = Emulator(game, protocol, settings.frame_stack)
        self._twin = ColourTwin(game, protocol)
        self.action_names = self._emulator.action_names
        self._network = Network(Architecture.of(settings, len(self.action_names)), dtype)
        self._memory = self._network.new_memory(1)
        self._exploring = policy.Explorer(1, len(self.action_names), settings.hold_max_steps)
        self._evaluating = policy.Explorer(1, len(self.action_names))
        self._lock = threading.Lock()

    def load(self, weights: Mapping[str, Tensor]) -> None:
        """May be called from another thread."""
        with self._lock:
            self._network.load(weights)

    def start(self, entropy: Sequence[int], epsilon: float) -> View:
        self._rng = np.random.default_rng(entropy)
        self._now, self._screens = self._emulator.reset(entropy), self._twin.reset(entropy)
        return self._decide(epsilon, False)

    def step(self, epsilon: float, evaluating: bool = False) -> View:
        """Take the action that the last view showed as chosen, and choose the next.

        An evaluation has no noise in the weights, and holds no random action.
        """
        self._emulator.send(self._actions)
        self._screens = self._twin.step(self._actions)
        self._now = self._emulator.receive()
        return self._decide(epsilon, evaluating)

    def _decide(self, epsilon: float, evaluating: bool) -> View:
        now, explorer = self._now, self._evaluating if evaluating else self._exploring
        self._exploring.restart(now.lengths == 0)
        if not now.lengths[0]:
            self._memory.zero_()
        noise = None if evaluating else self._network.draw_noise(self._rng, 1)
        with self._lock:
            q = policy.q_values(self._network, torch.from_numpy(now.stacks), self._memory, noise).numpy()
        self._actions, random = explorer.choose(lambda: q.argmax(1), epsilon, self._rng)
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
