"""The exploration of Mnih et al. 2015: with probability ε a random action, and otherwise the best."""

import numpy as np
from numpy.typing import NDArray

from dqn_tui.config import schedules
from dqn_tui.dqn.parts import Explorer, setting


def epsilon_greedy(
    q_values: NDArray[np.float32], epsilon: float, rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """[N, actions] to the actions [N], and which of them were random. Evaluations play like this too."""
    games, actions = q_values.shape
    random = rng.random(q_values.shape[:1]) < epsilon
    return np.where(random, rng.integers(actions, size=games), q_values.argmax(1)), random


class EpsilonGreedy(Explorer):
    name = "epsilon_greedy"
    epsilon_start: float = setting(1.0, "exploration when the warm-up ends", 0, 1)
    epsilon_end: float = setting(0.1, "exploration after the decay", 0, 1)
    epsilon_decay_steps: int = setting(1_000_000, "steps from start to end", 0)

    def epsilon(self, step: int) -> float:
        start, end = self.epsilon_start, self.epsilon_end
        return schedules.linear(step, self.settings.warmup_steps, start, end, self.epsilon_decay_steps)

    def forward(
        self, q_values: NDArray[np.float32], step: int, new_games: NDArray[np.bool_], rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        return epsilon_greedy(q_values, self.epsilon(step), rng)
