"""The game on show: one emulator, with its colour screen, apart from those that train."""

import contextlib
import copy
import threading
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.agents import networks
from dqn_tui.agents.saliency import saliency
from dqn_tui.atari import console
from dqn_tui.atari.emulator import ColourTwin, Emulator, Step
from dqn_tui.atari.protocol import Protocol
from dqn_tui.devices import hardware
from dqn_tui.devices.randomness import OwnGenerator
from dqn_tui.dqn.exploration.epsilon_greedy import epsilon_greedy
from dqn_tui.dqn.layers import without_noise
from dqn_tui.dqn.parts import Explorer, Reward, Transitions
from dqn_tui.dqn.q_network import QNetwork
from dqn_tui.runs.messages import View
from dqn_tui.runs.tensorfile import Tensors
from dqn_tui.runs.weights import Weights


class Player:
    """Plays on the CPU in float32, with its own copy of the weights and its own random streams."""

    def __init__(self, game: str, protocol: Protocol, stack: int = 1) -> None:
        """With no Q-network, so that each step must be given its action."""
        self._emulator, self._twin = Emulator(game, protocol, stack), ColourTwin(game, protocol)
        self.action_names, self._game, self._most_lives = self._emulator.action_names, game, 0
        self.features: NDArray[np.float32] = np.zeros(0, np.float32)  # of the last view
        # While this is set, the player explores as training does at that step, and not as an evaluation.
        self.training_step: int | None = None
        self._q_network: QNetwork | None = None
        self._explorer: Explorer | None = None
        self._reward: Reward | None = None
        self._spreads: tuple[float, ...] = ()
        self._lock, self._saliency = threading.Lock(), False

    @classmethod
    def of_agent(cls, agent: Weights, saliency: bool = False) -> Player:
        """Plays as in an evaluation. Also sets the process up for one small pass at a time."""
        hardware.tune_memory()
        hardware.tune_thread(1)
        player = cls(agent.header.game, agent.header.protocol, agent.header.architecture.stack)
        player.use(networks.for_evaluation(agent), saliency)
        return player

    def use(
        self,
        q_network: QNetwork,
        saliency: bool,
        explorer: Explorer | None = None,
        reward: Reward | None = None,
    ) -> None:
        self._reward = reward.eval() if reward and reward.bonus_name else None
        self._q_network, self._explorer = copy.deepcopy(q_network).requires_grad_(False), explorer
        self._hidden_state = q_network.initial_state(1)
        self._saliency = saliency and _takes_floats(self._q_network)

    def switch(self, agent: Weights, epsilon: float) -> View:
        """Go on with other weights, which choose again on this screen. Call it between steps."""
        self.use(networks.for_evaluation(agent), saliency=True)
        return self._decide(epsilon, None)

    def load(
        self, q_network: Tensors, explorer: Tensors | None = None, reward: Tensors | None = None
    ) -> None:
        """May be called from another thread."""
        assert self._q_network
        with self._lock:
            networks.load_arrays(self._q_network, q_network)
            for part, arrays in ((self._explorer, explorer), (self._reward, reward)):
                for name, own in part.state_dict().items() if part else ():
                    if arrays and arrays[name].shape == own.shape:  # not what is kept for each of N games
                        own.copy_(torch.from_numpy(arrays[name]))

    def start(self, entropy: Sequence[int], epsilon: float) -> View:
        self._rng, self._generator = np.random.default_rng(entropy), OwnGenerator(sum(entropy))
        self._now, self._screens = self._emulator.reset(entropy), self._twin.reset(entropy)
        return self._decide(epsilon, self._bonus(self._now, np.zeros(1, np.int64)))

    def step(self, epsilon: float, action: int | None = None) -> View:
        """Take `action`, or else the one that the last view showed as chosen, and choose the next."""
        actions = self._actions if action is None else np.array([action])
        self._emulator.send(actions)
        self._screens = self._twin.step(actions)
        before, self._now = self._now, self._emulator.receive()
        return self._decide(epsilon, self._bonus(before, actions))

    @torch.no_grad()
    def _bonus(self, before: Step, actions: NDArray[np.int64]) -> tuple[str, float] | None:
        """The reward part's value of the last step, had the game given nothing for it."""
        if not self._reward:
            return None
        now, nothing = self._now, np.zeros(1, np.float32)
        fields = (before.stacks[:, -1], actions, nothing, now.game_over, now.stacks[:, -1], now.lengths == 0)
        with self._lock, self._generator:
            return self._reward.bonus_name, float(self._reward(Transitions(*map(torch.tensor, fields)))[0])

    def _q_values(self, stack: Tensor, exploring: bool) -> Tensor:
        if not self._q_network:
            return torch.zeros(1, len(self.action_names))
        if not self._now.lengths[0]:
            self._hidden_state.zero_()
        with contextlib.nullcontext() if exploring else without_noise(self._q_network):
            features = self._q_network.features(stack, self._hidden_state)
            self.features = features[0].detach().numpy()
            outputs = self._q_network.outputs(features)
            spreads = self._q_network.head.spreads(outputs.detach())
            self._spreads = () if spreads is None else tuple(spreads[0].tolist())
            return self._q_network.q_values_of(outputs)

    def _lives(self) -> int:
        """0 where the game's count is not known."""
        lives = int(self._now.lives[0])
        self._most_lives = max(lives, self._most_lives)
        return lives if console.has_true_lives(self._game, self._most_lives) else 0

    def _decide(self, epsilon: float, bonus: tuple[str, float] | None) -> View:
        now, step, stack = self._now, self.training_step, torch.from_numpy(self._now.stacks)
        stack = stack.float().requires_grad_() if self._saliency else stack
        with self._lock, self._generator:
            q_values = self._q_values(stack, exploring=step is not None)
            values = q_values.detach().numpy()
            if self._explorer and step is not None:
                chosen, random = self._explorer.choose(values, step, now.lengths == 0, self._rng)
            else:
                chosen, random = epsilon_greedy(values, epsilon, self._rng)
            self._actions = self._emulator.overruled(chosen)
            action = int(self._actions[0])
            heat = saliency(q_values[0, action], stack).tobytes() if self._saliency else b""
        return View(
            screens=self._screens.tobytes(),
            network_input=now.stacks[0, -1].tobytes(),
            action_names=self.action_names,
            q_values=tuple(values[0].tolist()) if self._q_network else (),
            action=action,
            random=bool(random[0]),
            score=float(now.scores[0]),
            lives=self._lives(),
            length=int(now.lengths[0]),
            ended=bool(now.ended[0]),
            saliency=heat,
            spreads=self._spreads,
            bonus=bonus,
            rooms=self._twin.rooms_reached,
        )


def _takes_floats(q_network: QNetwork) -> bool:
    """Saliency needs a gradient to reach the pixels, which a plug-in that works on bytes may not give."""
    if not q_network.architecture.plugins:
        return True
    try:
        stack = q_network.blank_stacks(1).float().requires_grad_()
        saliency(q_network.q_values(stack, q_network.initial_state(1))[0, 0], stack)
    except RuntimeError, IndexError:
        return False
    return True
