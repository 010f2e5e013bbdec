"""Playing one round again from the same state, to see that a faster way of doing it gives the same result."""

from collections.abc import Iterator, Sized

import numpy as np
import torch
from torch import Tensor, nn

from dqn_tui.dqn.agent import Agent
from dqn_tui.dqn.loop import Loop, draw

# As a share of what the round changed. A compiler rounds at other points, which bfloat16 magnifies, while
# work that is lost or done on stale inputs is wrong by about the whole of it.
_TOLERANCE = 0.3
_LEARNED = ("online.network.", "online.head.", "optimiser.mean")
type Outcome = dict[str, Tensor]


class Trial:
    """Rounds that leave the agent as they found it, and touch neither the games nor the run's generators."""

    def __init__(self, loop: Loop) -> None:
        self._loop, self._agent = loop, loop.agent
        self._before = {name: tensor.clone() for name, tensor in _tensors(self._agent).items()}

    def play(self, seed: int) -> Outcome:
        """What a round gives and changes. Each seed makes other inputs.

        It overwrites the screens of the replay's next row, as the next real round does before it samples.
        """
        agent, settings, now = self._agent, self._loop.settings, self._loop.now
        rng = np.random.default_rng(seed)
        stacks = torch.from_numpy(np.roll(now.stacks, seed, axis=3))
        actions = torch.from_numpy(rng.integers(agent.actions, size=settings.envs))
        rewards = torch.from_numpy(rng.normal(size=settings.envs)).float()
        no, lengths = torch.zeros(settings.envs, dtype=torch.bool), torch.from_numpy(now.lengths + 1)
        torch.manual_seed(seed)
        try:
            q_values = agent.q_values(stacks, no)
            rewards = agent.store(stacks[:, -1].contiguous(), actions, rewards, no, lengths)
            agent.learn(draw(rng, self._loop.updates_at_once, settings.batch_size), torch.full((), 0.5))
            newest = agent.replay.at(torch.tensor([[-1]], device=agent.replay.device))
            outcome = {"the Q-values": q_values.cpu(), "the rewards": rewards.cpu()}
            return outcome | {"the stored screens": newest.next_states.float().cpu()} | self._changes()
        finally:
            for name, tensor in _tensors(agent).items():
                tensor.copy_(self._before[name])

    def _changes(self) -> Outcome:
        """Vectors are pooled: the change of one, such as a bias before BatchNorm, can be all rounding."""
        pools: dict[str, list[Tensor]] = {}
        for name, tensor in _tensors(self._agent).items():
            before = self._before[name]
            change = tensor != before if tensor.dtype is torch.bool else tensor - before
            pooled = tensor.ndim < 2 and name.startswith(_LEARNED)
            pool = f"the vectors of {name.partition('.')[0]}" if pooled else name
            pools.setdefault(pool, []).append(change.flatten().float().cpu())
        return {name: torch.cat(changes) for name, changes in pools.items()}


def _tensors(agent: Agent) -> dict[str, Tensor]:
    own = {name: tensor.detach() for name, tensor in (*agent.named_parameters(), *agent.named_buffers())}
    own = {name: tensor for name, tensor in own.items() if not name.startswith("target.")}
    return own | {f"replay.{name}": tensor for name, tensor in agent.replay.bookkeeping().items()}


def differences(expected: Outcome, found: Outcome) -> Iterator[str]:
    for name, wanted in expected.items():
        if not (found[name] - wanted).norm() <= _TOLERANCE * wanted.norm() + 1e-9:
            yield name


def frozen_state(agent: Agent) -> dict[str, object]:
    """What a compiler or a graph takes for constant: Python values, and which tensor each name stands for."""
    state: dict[str, object] = {}
    for root in ("online", "target", "reward"):
        module: nn.Module
        for path, module in getattr(agent, root).named_modules(prefix=root):
            own = (*module.named_parameters(recurse=False), *module.named_buffers(recurse=False))
            for name, value in (*vars(module).items(), *own):
                if isinstance(value, Tensor):
                    state[f"{path}.{name}"] = (value.data_ptr(), value.requires_grad)
                elif isinstance(value, int | float | str):
                    state[f"{path}.{name}"] = repr(value)
                elif isinstance(value, Sized):
                    state[f"{path}.{name}"] = len(value)
    return state
