"""ε-greedy whose random actions are held for a while (Dabney et al. 2021)."""

import numpy as np
from numpy.typing import NDArray

from dqn_tui.config.settings import Settings
from dqn_tui.dqn.exploration.epsilon_greedy import EpsilonGreedy
from dqn_tui.dqn.parts import setting


class Held(EpsilonGreedy):
    """The number of steps follows a zeta law with exponent 2."""

    name = "held"
    hold_max_steps: int = setting(200, "most steps that a random action is held for", 1, 10_000)

    def __init__(self, settings: Settings, actions: int, games: int) -> None:
        super().__init__(settings, actions, games)
        self.held_actions, self.steps_left = np.zeros((2, games), np.int64)

    def forward(
        self, q_values: NDArray[np.float32], step: int, new_games: NDArray[np.bool_], rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        actions, random = super().forward(q_values, step, new_games, rng)
        self.steps_left[new_games] = 0
        begin = random & (self.steps_left == 0)
        self.held_actions[begin] = actions[begin]
        self.steps_left[begin] = np.minimum(rng.zipf(2, self.games), self.hold_max_steps)[begin]
        holding = self.steps_left > 0
        self.steps_left -= holding
        return np.where(holding, self.held_actions, actions), holding
