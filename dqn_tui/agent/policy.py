"""Choosing actions."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.agent.network import Network, to_blocks


@torch.no_grad()
def q_values(network: Network, stacks: Tensor) -> Tensor:
    """Stacks of screens [N, stack, 84, 84] uint8 to [N, actions] float32."""
    return network.forward(to_blocks(stacks))


def greedy(network: Network, stacks: Tensor) -> Tensor:
    """The best action for each stack: [N] int64."""
    return q_values(network, stacks).argmax(1)


def epsilon_greedy(
    best: Callable[[], NDArray[np.int64]], count: int, actions: int, epsilon: float, rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """`count` actions, and which were random. `best` is not asked when all of them are."""
    explore, chosen = rng.random(count) < epsilon, rng.integers(actions, size=count)
    return (chosen if explore.all() else np.where(explore, chosen, best())), explore
