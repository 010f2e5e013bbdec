"""The agent that the training loop drives: arrays from the emulator in, actions out."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.agent import cuda, hardware, network, policy
from dqn_tui.agent.hardware import Hardware
from dqn_tui.agent.learner import PASSES, Learner
from dqn_tui.agent.replay import Batch, Replay
from dqn_tui.agent.staged import Staged
from dqn_tui.config import footprint
from dqn_tui.config.settings import Settings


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
        capacity = footprint.capacity(settings)
        place = hardware.place_replay(capacity, host.device, settings.replay_memory)
        self.replay = Replay(settings, capacity, place)
        self.updates = 0
        self._explorer = policy.Explorer(settings.envs, actions, settings.hold_max_steps)
        self._memory = self.learner.online.new_memory(settings.envs)

        def staged(function: Callable[..., Any], device: torch.device) -> Staged[Any]:
            graphed = device.type == "cuda" and settings.cuda_graph
            return Staged(function, device, cuda.Recorder() if graphed else None, notify)

        self._greedy = staged(self.greedy, host.device)
        self._add = staged(self.replay.add, place)
        self._learn = staged(self._learn_draws if place == host.device else self._learn_batch, host.device)

    def act(
        self,
        stacks: NDArray[np.uint8],
        new_games: NDArray[np.bool_],
        epsilon: float,
        rng: np.random.Generator,
    ) -> NDArray[np.int64]:
        def best() -> NDArray[np.int64]:
            noise = self.learner.online.draw_noise(rng, 1)
            run = self._greedy.load(torch.from_numpy(stacks), torch.from_numpy(new_games), noise)
            return np.asarray(run().cpu())

        self._explorer.restart(new_games)
        if not self._memory.numel():
            return self._explorer.choose(best, epsilon, rng)[0]
        greedy = best()  # a memory has to see every screen, whoever chooses
        return self._explorer.choose(lambda: greedy, epsilon, rng)[0]

    def greedy(self, stacks: Tensor, new_games: Tensor, noise: Tensor) -> Tensor:
        self._memory.masked_fill_(new_games[:, None, None], 0)
        return policy.q_values(self.learner.online, stacks, self._memory, noise).argmax(1)

    def remember(self, row: Sequence[NDArray[Any]]) -> None:
        """Add one row, given as the arguments of `Replay.add`."""
        self._add.load(*map(torch.from_numpy, row))()

    def remember_many(self, rows: Sequence[NDArray[Any]]) -> None:
        pieces = (torch.from_numpy(field).to(self.replay.device).split(self.replay.window) for field in rows)
        for piece in zip(*pieces, strict=True):
            self.replay.add(*piece)

    def learn(
        self,
        updates: int,
        rng: np.random.Generator,
        meanwhile: Callable[[], object] = lambda: None,
        unlearned: int = 0,
    ) -> None:
        """Sample and update. `meanwhile` overlaps with that, and sees the weights from before it.

        Without a replay, the samples are the first of the `unlearned` newest transitions.
        """
        count = updates * self._settings.batch_size
        draws = _draw(count, rng) if self._settings.replay else torch.arange(count) - unlearned
        numbers = (torch.arange(1, updates + 1) + self.updates).float()
        noise = self.learner.online.draw_noise(rng, updates, PASSES)
        self.updates += updates
        if self._host.has_helper:
            self._learn_draws(numbers, noise, draws, meanwhile)
        elif self.replay.device == self._host.device:
            run = self._learn.load(numbers, noise, draws)
            meanwhile()
            run()
        else:  # a batch in host memory is fetched and sent off while the GPU is still on the last round
            batch = self.replay.draw(draws)
            run = self._learn.load(numbers, noise, *batch)
            meanwhile()
            self.replay.prioritise(batch.places, run())

    def _learn_draws(
        self, numbers: Tensor, noise: Tensor, draws: Tensor, meanwhile: Callable[[], object] = lambda: None
    ) -> None:
        batch = self.replay.draw(draws)
        self.replay.prioritise(batch.places, self.learner.learn(batch, numbers, noise, meanwhile))

    def _learn_batch(self, numbers: Tensor, noise: Tensor, *batch: Tensor) -> Tensor:
        return self.learner.learn(Batch(*batch), numbers, noise)

    def sample_batch(self, count: int, rng: np.random.Generator) -> Batch:
        return self.replay.draw(_draw(count, rng).to(self.replay.device))

    def end_warm_up(self, rng: np.random.Generator) -> Tensor:
        """Draw the held-out states, [count, stack, 441, 16] on the host, and centre the input on them."""
        screens = self.sample_batch(self._settings.held_out_states, rng).screens
        states = screens[:, : self._settings.frame_stack].cpu().contiguous()
        if self._settings.centred_input:
            mean = network.mean_screen(states[:, -1])
            self.learner.load({"online.mean_screen": mean, "target.mean_screen": mean})
        return states

    @torch.no_grad()
    def average_q(self, states: Tensor) -> float:
        """The mean over `states` of the highest Q-value, without noise or memory."""
        online, pieces = self.learner.online, states.to(self._host.device).split(32)
        return torch.cat([online.q_values(online(piece)).amax(1) for piece in pieces]).mean().item()


def _draw(count: int, rng: np.random.Generator) -> Tensor:
    return torch.from_numpy(rng.integers(2**63, size=count))
