"""The game on show: one emulator, with its colour screen, apart from those that train."""

import threading
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from dqn_tui.agent import hardware, policy
from dqn_tui.agent.insight import Judgement
from dqn_tui.agent.layers import Context
from dqn_tui.agent.network import Network
from dqn_tui.atari.emulator import ColourTwin, Emulator
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.settings import Settings
from dqn_tui.runs.messages import View
from dqn_tui.runs.weights import Weights


class Player:
    """Plays on the CPU with its own copy of the weights, and its own random stream."""

    def __init__(self, game: str, protocol: Protocol, stack: int = 1) -> None:
        """With no agent, so that each step must be given its action."""
        self._emulator, self._twin = Emulator(game, protocol, stack), ColourTwin(game, protocol)
        self.action_names = self._emulator.action_names
        self.judgement: Judgement | None = None  # of the last view
        self._network: Network | None = None
        self._exploring = self._evaluating = policy.Explorer(1, len(self.action_names))
        self._lock, self._saliency = threading.Lock(), False

    @classmethod
    def of_run(cls, settings: Settings, dtype: torch.dtype) -> Player:
        """Its weights are unset until `load`."""
        player = cls(settings.game, Protocol.of(settings, settings.max_game_frames), settings.frame_stack)
        actions = len(player.action_names)
        player._seat(Network(Architecture.of(settings, actions), dtype), saliency=True)
        player._exploring = policy.Explorer(1, actions, settings.hold_max_steps)
        return player

    @classmethod
    def of_agent(cls, agent: Weights, saliency: bool = False) -> Player:
        """Plays as in an evaluation. Also sets the process up for one small pass at a time."""
        hardware.keep_freed_memory()
        hardware.tune_thread(1)
        header, tensors = agent.for_play("float32")
        player = cls(header.game, header.protocol, header.network.stack)
        player._seat(Network.holding(header.network, tensors, hardware.choose("cpu").dtype), saliency)
        return player

    def _seat(self, network: Network, saliency: bool) -> None:
        self._network, self._saliency = network.requires_grad_(False), saliency
        self._memory = network.new_memory(1)

    def load(self, weights: Mapping[str, Tensor]) -> None:
        """May be called from another thread."""
        assert self._network
        with self._lock:
            self._network.load(weights)

    def start(self, entropy: Sequence[int], epsilon: float) -> View:
        self._rng = np.random.default_rng(entropy)
        self._now, self._screens = self._emulator.reset(entropy), self._twin.reset(entropy)
        return self._decide(epsilon, False)

    def step(self, epsilon: float, evaluating: bool = False, action: int | None = None) -> View:
        """Take `action`, or else the one that the last view showed as chosen, and choose the next.

        An evaluation has no noise in the weights, and holds no random action.
        """
        actions = self._actions if action is None else np.array([action])
        self._emulator.send(actions)
        self._screens = self._twin.step(actions)
        self._now = self._emulator.receive()
        return self._decide(epsilon, evaluating)

    def _judge(self, network: Network, evaluating: bool) -> Judgement:
        if not self._now.lengths[0]:
            self._memory.zero_()
        context = Context(None if evaluating else network.draw_noise(self._rng, 1), memory=self._memory)
        return Judgement(network, torch.from_numpy(self._now.stacks), context, self._saliency)

    def _decide(self, epsilon: float, evaluating: bool) -> View:
        now, explorer = self._now, self._evaluating if evaluating else self._exploring
        self._exploring.restart(now.lengths == 0)
        with self._lock:
            judgement = self.judgement = self._judge(self._network, evaluating) if self._network else None
            best = judgement.q_values.argmax(0, keepdims=True) if judgement else np.zeros(1, np.int64)
            chosen, random = explorer.choose(lambda: best, epsilon, self._rng)
            self._actions = self._emulator.overruled(chosen)
            action = int(self._actions[0])
            saliency = judgement.saliency(action).tobytes() if judgement and self._saliency else b""
        return View(
            screens=self._screens.tobytes(),
            network_input=now.stacks[0, -1].tobytes(),
            action_names=self.action_names,
            q_values=tuple(judgement.q_values.tolist()) if judgement else (),
            action=action,
            random=bool(random[0]),
            score=float(now.scores[0]),
            lives=int(now.lives[0]),
            length=int(now.lengths[0]),
            ended=bool(now.ended[0]),
            saliency=saliency,
        )
