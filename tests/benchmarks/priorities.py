"""What priorities cost in a replay of 1M: `python -m tests.benchmarks.priorities`.

Each round of `rainbow` adds 16 transitions, draws 128 and gives those new priorities.
"""

import timeit

import torch

from dqn_tui.devices import hardware
from dqn_tui.dqn.priorities import Priorities
from tests.benchmarks import turns

COUNT = 1_000_000

if __name__ == "__main__":
    hardware.tune_thread(1)
    priorities = Priorities(COUNT, hardware.CPU)
    for places in torch.arange(COUNT).split(2**14):
        priorities.set(places, torch.rand(len(places)))

    def one_round():
        priorities.set(torch.randint(COUNT, (32,)), torch.rand(32))  # those that come, and those that leave
        priorities.set(priorities.find(torch.rand(128, dtype=torch.float64)), torch.rand(128))

    print(turns.spread(timeit.repeat(one_round, number=1000, repeat=5), ".2f"), "ms a round")
