"""The agent that the training loop drives: arrays from the emulator in, actions out."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.agent import cuda, hardware, policy
from dqn_tui.agent.hardware import Hardware
from dqn_tui.agent.learner import Learner
from dqn_tui.agent.replay import Batch, Replay
from dqn_tui.agent.staged import Staged
from dqn_tui.settings import Settings


class Agent:
    """Random numbers are drawn on the host, so that a run resumes with the same streams on any device."""

    def __init__(
        self, settings: Settings, actions: int, host: Hardware, notify: Callable[[str], None]
    ) -> None:
        self._settings, self._host, self.actions = settings, host, actions
        hardware.keep_freed_memory()
        hardware.tune_thread(host.torch_threads)
        helper = ThreadPoolExecutor(1, "helper", hardware.tune_thread, (host.torch_threads,))
        self.learner = Learner(
            settings, actions, host.device, host.dtype, helper if host.has_helper else None
        )
        capacity = min(settings.replay_capacity, settings.steps)
        place = hardware.place_replay(capacity, host.device, settings.replay_memory)
        self.replay = Replay(capacity, settings.envs, settings.frame_stack, place)

        def staged(function: Callable[..., Any], device: torch.device) -> Staged[Any]:
            graphed = device.type == "cuda" and settings.cuda_graph
            return Staged(function, device, cuda.Recorder() if graphed else None, notify)

        self._greedy = staged(partial(policy.greedy, self.learner.online), host.device)
        self._add = staged(self.replay.add, place)
        self._learn = staged(self._learn_draws if place == host.device else self._learn_batch, host.device)

    def act(self, stacks: NDArray[np.uint8], epsilon: float, rng: np.random.Generator) -> NDArray[np.int64]:
        def best() -> NDArray[np.int64]:
            return np.asarray(self._greedy.load(torch.from_numpy(stacks))().cpu())

        return policy.epsilon_greedy(best, len(stacks), self.actions, epsilon, rng)[0]

    def remember(self, row: Sequence[NDArray[Any]]) -> None:
        """Add one row, given as the arguments of `Replay.add`."""
        self._add.load(*map(torch.from_numpy, row))()

    def remember_many(self, rows: Sequence[NDArray[Any]]) -> None:
        pieces = (torch.from_numpy(field).to(self.replay.device).split(self.replay.window) for field in rows)
        for piece in zip(*pieces, strict=True):
            self.replay.add(*piece)

    def learn(
        self, updates: int, rng: np.random.Generator, meanwhile: Callable[[], object] = lambda: None
    ) -> None:
        """Sample and update. `meanwhile` overlaps with that, and sees the weights from before it."""
        draws = _draw(updates * self._settings.batch_size, rng)
        if self._host.has_helper:
            self.learner.learn(self.replay.sample(draws), meanwhile)
            return
        # A batch in host memory is fetched and sent off while the GPU is still on the last round.
        run = self._learn.load(
            *([draws] if self.replay.device == self._host.device else self.replay.sample(draws))
        )
        meanwhile()
        run()

    def _learn_draws(self, draws: Tensor) -> None:
        self._learn_batch(*self.replay.sample(draws))

    def _learn_batch(self, *batch: Tensor) -> None:
        self.learner.learn(Batch(*batch))

    def sample_batch(self, count: int, rng: np.random.Generator) -> Batch:
        return self.replay.sample(_draw(count, rng).to(self.replay.device))

    @torch.no_grad()
    def average_q(self, states: Tensor) -> float:
        """The mean over `states` of the highest Q-value."""
        pieces = states.to(self._host.device).split(self._settings.batch_size)
        return torch.cat([self.learner.online(piece).amax(1) for piece in pieces]).mean().item()


def _draw(count: int, rng: np.random.Generator) -> Tensor:
    return torch.from_numpy(rng.integers(2**63, size=count))
