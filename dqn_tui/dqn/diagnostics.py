"""Measurements of how learning goes. They are taken on a copy of the network, so they change nothing."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from dqn_tui.dqn.agent import Agent
from dqn_tui.dqn.layers import without_noise
from dqn_tui.dqn.optimiser import Optimiser
from dqn_tui.dqn.replay import Batch
from dqn_tui.dqn.update import target_pass, update

_STATES = 64
_RECENT_STEPS = 1000  # of each game; the states are drawn from so many
_DORMANT = 0.025  # the τ of Sokar et al. 2023
_NEGLIGIBLE = 0.01  # a return is summed until the discount has fallen to this
_LONGEST_HORIZON = 5000


class Diagnostics:
    """Like the agent's own methods, these never wait for the device."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self._settings = agent, agent.settings
        self._online = copy.deepcopy(agent.online)
        discount = min(max(self._settings.discount, _NEGLIGIBLE), 1 - 1e-9)
        self._horizon = math.ceil(math.log(_NEGLIGIBLE, discount))

    def measure(self, replay_size: int) -> tuple[dict[str, Tensor], Tensor]:
        """Scalars by name, and how often each action is the best [actions]. It draws random numbers."""
        agent, replay, envs = self._agent, self._agent.replay, self._settings.envs
        # A state's return is known only once its game has gone on for a whole horizon.
        known = self._horizon <= _LONGEST_HORIZON and replay_size > 2 * self._horizon * envs
        newest = replay_size - (self._horizon * envs if known else 0)
        oldest = max(0, newest - _RECENT_STEPS * envs)
        recent = replay.at(torch.randint(oldest, newest, (1, _STATES), device=replay.device))
        uniform = replay.at(torch.randint(replay_size, (1, self._settings.batch_size), device=replay.device))
        states = recent.states[0, :, :1] if agent.online.sequence_steps else recent.states[0]
        states = states.to(agent.device, non_blocking=True)
        batch = Batch(*(field[0].to(agent.device, non_blocking=True) for field in uniform))

        scalars = {"weight_change": self._catch_up(), "largest_reward": replay.largest_reward()}
        with torch.no_grad(), without_noise(self._online), _Activity() as activity:
            q_values = self._online.head.q_values(self._online(states))
        best, second = q_values.topk(2).values.unbind(1)
        scalars |= {"predicted_value": best.mean(), "action_gap": (best - second).mean()}
        if known:
            scalars["received_return"] = replay.received_returns(recent.indices[0], self._horizon).mean()
        if layers := [dormant(layer) for layer in activity.layers]:
            scalars["dormant_units"] = torch.cat(layers).mean()
            scalars["dormant_in_worst_layer"] = torch.stack([layer.mean() for layer in layers]).max()
        chosen = q_values.argmax(1, keepdim=True) == torch.arange(agent.actions, device=agent.device)
        return scalars | self._try_update(batch), chosen.float().mean(0)

    @torch.no_grad()
    def _catch_up(self) -> Tensor:
        """Bring the copy up to date, and give how far its weights had to move, as a share of their norm."""
        old, new = list(self._online.parameters()), list(self._agent.online.parameters())
        distance = _norm([after - before for before, after in zip(old, new, strict=True)])
        self._online.load_state_dict(self._agent.online.state_dict())
        return distance / _norm(new)

    def _try_update(self, batch: Batch) -> dict[str, Tensor]:
        """The trainer's own update, short of its step."""
        target = self._agent.target if self._settings.target_network else self._online
        optimiser = _NoStep({}, self._settings)
        _, errors = update(self._online, target, optimiser, batch, target_pass(target, batch), self._settings)
        return {"td_error": (batch.weights * errors.abs()).mean(), "gradient_norm": optimiser.gradient_norm}


def dormant(activity: Tensor) -> Tensor:
    """1 for each unit whose mean output [units] is next to nothing beside its layer's, and otherwise 0."""
    return (activity <= _DORMANT * activity.mean()).float()


def _norm(tensors: Sequence[Tensor]) -> Tensor:
    return nn.utils.get_total_norm(tensors, foreach=False)


class _NoStep(Optimiser):
    def step(self, parameters: Mapping[str, Tensor], gradients: Sequence[Tensor]) -> None:
        self.gradient_norm = _norm(gradients)


class _Activity(TorchFunctionMode):
    """Within `with`, keeps the mean output of each unit of every ReLU. A channel is one unit."""

    def __init__(self) -> None:
        super().__init__()
        self.layers: list[Tensor] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        output = func(*args, **(kwargs or {}))
        if func in (F.relu, torch.relu, Tensor.relu) and output.ndim > 1:
            units_last = output.movedim(1, -1) if output.ndim == 4 else output
            self.layers.append(units_last.flatten(0, -2).mean(0, dtype=torch.float32))
        return output
