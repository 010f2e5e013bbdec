"""Choosing actions."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.agent.layers import Context
from dqn_tui.agent.network import Network, to_blocks


@torch.no_grad()
def q_values(
    network: Network, stacks: Tensor, memory: Tensor | None = None, noise: Tensor | None = None
) -> Tensor:
    """Stacks of screens [N, stack, 84, 84] uint8 to [N, actions] float32. `memory` moves on a step."""
    return network.q_values(network.forward(to_blocks(stacks), Context(noise, memory=memory)))


def epsilon_greedy(
    best: NDArray[np.int64], actions: int, epsilon: float, rng: np.random.Generator
) -> NDArray[np.int64]:
    return np.where(rng.random(len(best)) < epsilon, rng.integers(actions, size=len(best)), best)


class Explorer:
    """ε-greedy for N games in training.

    A random action is held for a number of steps drawn from a zeta law with exponent 2, and at most
    `hold_max_steps` (Dabney et al. 2021).
    """

    def __init__(self, games: int, actions: int, hold_max_steps: int = 1) -> None:
        self._actions, self._hold_max_steps = actions, hold_max_steps
        self._held, self._steps_left = np.zeros((2, games), np.int64)

    def restart(self, games: NDArray[np.bool_]) -> None:
        self._steps_left[games] = 0

    def choose(
        self, best: Callable[[], NDArray[np.int64]], epsilon: float, rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """The actions, and which were random. `best` is not asked when all of them are."""
        count = len(self._held)
        begin = (rng.random(count) < epsilon) & (self._steps_left == 0)
        self._held[begin] = rng.integers(self._actions, size=count)[begin]
        lengths = rng.zipf(2, count)[begin] if self._hold_max_steps > 1 else 1
        self._steps_left[begin] = np.minimum(lengths, self._hold_max_steps)
        random = self._steps_left > 0
        self._steps_left -= random
        return (self._held.copy() if random.all() else np.where(random, self._held, best())), random
