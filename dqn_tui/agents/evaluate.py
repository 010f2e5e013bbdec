"""Whole games under a fixed protocol, played side by side on emulators of their own."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray

from dqn_tui.agent import cuda, hardware, policy
from dqn_tui.agent.network import Network
from dqn_tui.atari import scores
from dqn_tui.atari.emulator import Emulator, Step
from dqn_tui.atari.protocol import Protocol
from dqn_tui.atari.scores import Reference
from dqn_tui.config.settings import Settings
from dqn_tui.config.streams import Stream
from dqn_tui.runs.weights import Weights

_MAX_AT_ONCE = 32
RANDOM_BASELINE = Protocol(frame_skip=6)  # the paper's random player picks an action ten times a second


class Evaluator:
    """Each game has an emulator to itself, so that one that is over costs nothing while the rest go on."""

    def __init__(self, game: str, protocol: Protocol, stack: int, cores: int) -> None:
        self._game, self._protocol, self._stack, self._cores = game, protocol, stack, cores
        self._emulators: list[Emulator] = []

    def play(
        self, network: Network | None, episodes: int, epsilon: float, entropy: Sequence[int]
    ) -> Iterator[list[float]]:
        """Works in short slices, and after each yields the scores so far. To cancel, stop asking."""
        finished: list[float] = []
        rng = np.random.default_rng(entropy)
        while len(finished) < episodes:
            count = min(episodes - len(finished), _MAX_AT_ONCE)
            playing: dict[Emulator, Step] = {}
            for _ in self._start(playing, rng.integers(2**32, size=(count, 1)).tolist()):
                yield finished
            memory = network.new_memory(count) if network else torch.empty(count, 0)
            while playing:
                steps = self._step(list(playing), self._choose(network, memory, playing, epsilon, rng))
                memory = memory[[not step.ended[0] for step in steps.values()]]
                finished += [float(step.scores[0]) for step in steps.values() if step.ended[0]]
                playing = {emulator: step for emulator, step in steps.items() if not step.ended[0]}
                yield finished

    def _start(self, playing: dict[Emulator, Step], seeds: Sequence[Sequence[int]]) -> Iterator[None]:
        """Fill `playing`, in slices. Making an emulator holds the interpreter, and seeding one, which is as
        slow, does not. So each is seeded while the next is made."""
        pool, seeding = ThreadPoolExecutor(self._cores), []
        try:
            for index, seed in enumerate(seeds):
                if index == len(self._emulators):
                    self._emulators.append(Emulator(self._game, self._protocol, self._stack))
                seeding.append(pool.submit(self._emulators[index].reset, seed))
                yield
            for emulator, first in zip(self._emulators, seeding, strict=False):
                playing[emulator] = first.result()
                yield
        finally:
            pool.shutdown(cancel_futures=True)

    def _choose(
        self,
        network: Network | None,
        memory: torch.Tensor,
        playing: dict[Emulator, Step],
        epsilon: float,
        rng: np.random.Generator,
    ) -> NDArray[np.int64]:
        """Without a network, `epsilon` must be 1."""
        best = np.zeros(len(playing), np.int64)
        if network:
            stacks = torch.from_numpy(np.concatenate([step.stacks for step in playing.values()]))
            with cuda.fixed_kernels():
                best = policy.q_values(network, stacks.to(memory.device), memory).argmax(1).cpu().numpy()
        return policy.epsilon_greedy(best, len(self._emulators[0].action_names), epsilon, rng)

    def _step(self, emulators: list[Emulator], actions: NDArray[np.int64]) -> dict[Emulator, Step]:
        """No more emulators run at once than there are cores for."""
        steps = {}
        for index in range(len(emulators) + self._cores):
            if index >= self._cores:
                waited_for = emulators[index - self._cores]
                steps[waited_for] = waited_for.receive()
            if index < len(emulators):
                emulators[index].send(emulators[index].overruled(actions[index : index + 1]))
        return steps


class Report(msgspec.Struct, frozen=True):
    """What `dqn-tui eval` prints."""

    game: str
    scores: list[float]
    mean: float
    std: float
    human_normalized: float | None
    paper: Reference | None
    protocol: dict[str, object]


def evaluate(weights: Weights | None, settings: Settings) -> Iterator[Report]:
    """Fresh games for stored weights, or for random play. Yields a report whenever a game ends."""
    game, episodes, epsilon = settings.game, settings.eval_episodes, settings.eval_epsilon
    host = hardware.choose(settings.device, settings.precision, settings.threads)
    hardware.keep_freed_memory()
    hardware.tune_thread(min(host.torch_threads, 2))  # with every core, one busy neighbour stalls them all
    protocol, network = RANDOM_BASELINE, None
    if weights:
        protocol = weights.header.protocol
        network = Network.holding(weights.header.network, weights.tensors, host.dtype).to(host.device)
    paper = scores.reference(game, protocol)
    rules = {**msgspec.structs.asdict(protocol), "epsilon": epsilon, "episodes": episodes}
    evaluator = Evaluator(game, protocol, network.shape.stack if network else 1, host.cores)
    reported = 0
    for finished in evaluator.play(
        network, episodes, epsilon, Stream.FRESH_EVALUATION.entropy(settings.seed)
    ):
        if len(finished) > reported:
            reported, summary = len(finished), scores.summarise(finished, paper)
            yield Report(
                game, list(finished), summary.mean, summary.std, summary.human_normalized, paper, rules
            )
