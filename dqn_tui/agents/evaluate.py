"""Whole games under a fixed protocol, played side by side on emulators of their own."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.agents import networks
from dqn_tui.atari import scores
from dqn_tui.atari.emulator import Emulator, Step
from dqn_tui.atari.protocol import Protocol
from dqn_tui.atari.scores import Games, Reference
from dqn_tui.config.settings import Settings
from dqn_tui.config.streams import Stream
from dqn_tui.devices import hardware
from dqn_tui.devices.hardware import Hardware
from dqn_tui.devices.randomness import OwnGenerator
from dqn_tui.dqn.exploration.epsilon_greedy import epsilon_greedy
from dqn_tui.dqn.q_network import QNetwork
from dqn_tui.runs.final_evaluation import FinalEvaluation
from dqn_tui.runs.weights import Weights

_MAX_AT_ONCE = 32


class Evaluator:
    """Each game has an emulator to itself, so that one that is over costs nothing while the rest go on."""

    def __init__(self, game: str, protocol: Protocol, stack: int, cores: int) -> None:
        self._game, self._protocol, self._stack, self._cores = game, protocol, stack, cores
        self._emulators: list[Emulator] = []

    def play(
        self, network: QNetwork | None, episodes: int, epsilon: float, entropy: Sequence[int]
    ) -> Iterator[Games]:
        """Works in short slices, and after each yields the games so far. To cancel, stop asking."""
        finished = Games()
        rng, generator = np.random.default_rng(entropy), OwnGenerator(Stream.TORCH.torch_seed(sum(entropy)))
        while len(finished.scores) < episodes:
            count = min(episodes - len(finished.scores), _MAX_AT_ONCE)
            playing: dict[Emulator, Step] = {}
            for _ in self._start(playing, rng.integers(2**32, size=(count, 1)).tolist()):
                yield finished
            hidden_state = network.initial_state(count) if network else torch.empty(count, 0)
            while playing:
                with generator:
                    q_values = self._q_values(network, hidden_state, playing.values())
                steps = self._step(list(playing), epsilon_greedy(q_values, epsilon, rng)[0])
                hidden_state = hidden_state[[not step.ended[0] for step in steps.values()]]
                for step in steps.values():
                    if step.ended[0]:
                        finished = Games(
                            (*finished.scores, float(step.scores[0])), finished.cut + (not step.game_over[0])
                        )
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

    @torch.no_grad()
    def _q_values(
        self, network: QNetwork | None, hidden_state: Tensor, steps: Collection[Step]
    ) -> NDArray[np.float32]:
        """Without a network they are all zero, and `epsilon` must be 1."""
        if network is None:
            return np.zeros((len(steps), len(self._emulators[0].action_names)), np.float32)
        stacks = torch.from_numpy(np.concatenate([step.stacks for step in steps]))
        return network.q_values(stacks.to(network.device), hidden_state).cpu().numpy()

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
    cut: int  # games that reached the frame limit
    step: int | None  # of the weights
    weights: str | None = None  # their file
    why: str = ""  # these were chosen, if a run was named

    def record(self, trained_steps: int) -> FinalEvaluation:
        name = str(self.protocol["name"])
        return FinalEvaluation(trained_steps, self.step or 0, self.mean, tuple(self.scores), self.cut, name)


def prepare(device: str, precision: str, threads: int) -> Hardware:
    """Set this process up to evaluate."""
    host = hardware.choose(device, precision, threads)
    hardware.tune_memory()
    # With every core, one busy neighbour stalls them all.
    hardware.tune_thread(max(1, min(host.torch_threads // 2, 2)))
    return host


def evaluate(weights: Weights | None, settings: Settings, protocol: Protocol) -> Iterator[Report]:
    """Fresh games for stored weights, or for random play. Yields a report whenever a game ends."""
    game, episodes, epsilon = settings.game, settings.eval_episodes, settings.eval_epsilon
    host = prepare(settings.device, settings.precision, settings.threads)
    network = networks.for_evaluation(weights, host.device, host.dtype) if weights else None
    paper, step = scores.reference(game, protocol), weights.header.step if weights else None
    name = protocol.label(epsilon) if weights else protocol.name or "custom"
    rules = {"name": name, **msgspec.structs.asdict(protocol), "epsilon": epsilon, "episodes": episodes}
    evaluator = Evaluator(game, protocol, network.architecture.stack if network else 1, host.cores)
    reported = Games()
    for games in evaluator.play(network, episodes, epsilon, Stream.FRESH_EVALUATION.entropy(settings.seed)):
        if games != reported:
            reported, summary = games, scores.summarise(games.scores, paper)
            figures = (summary.mean, summary.std, summary.human_normalized)
            yield Report(game, list(games.scores), *figures, paper, rules, games.cut, step)
