"""The random streams of a run. Each use has its own, so that none can disturb another."""

import enum

import numpy as np


class Stream(enum.IntEnum):
    GAMES = 1
    EXPLORATION = 2
    SAMPLING = 3
    HELD_OUT = 4
    EVALUATION = 5
    FRESH_EVALUATION = 6  # never the games that chose the best weights
    PLAYER = 7
    INITIAL_WEIGHTS = 8
    TORCH = 9  # what parts draw from PyTorch's own generator

    def entropy(self, seed: int, step: int = 0) -> tuple[int, ...]:
        return (int(self), seed, *divmod(step, 2**32))

    def generator(self, seed: int, step: int = 0) -> np.random.Generator:
        return np.random.default_rng(self.entropy(seed, step))

    def torch_seed(self, seed: int, step: int = 0) -> int:
        return int(self.generator(seed, step).integers(2**63))
