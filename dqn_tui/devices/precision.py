"""Mixed precision and the channels-last layout, put around a network from outside."""

import types
from typing import Any

import torch
from torch import Tensor, nn

from dqn_tui.devices import kernels
from dqn_tui.dqn.agent import Agent
from dqn_tui.dqn.layers import NoisyLinear
from dqn_tui.dqn.q_network import QNetwork


def move(q_network: QNetwork, device: torch.device, dtype: torch.dtype) -> QNetwork:
    """Move a Q-network from the CPU. Hidden layers compute in `dtype`; weights and outputs stay float32."""
    arrange = kernels.speed_up(q_network.network) if _try_channels_last(q_network) else None
    q_network.network.pixels.dtype = dtype

    def forward(self: nn.Module, first: Tensor, *rest: Tensor) -> Any:
        first = arrange(first) if arrange else first
        if dtype is torch.float32 or first.is_meta:
            return type(self).forward(self, first, *rest)
        with torch.autocast(first.device.type, dtype):
            return type(self).forward(self, first, *rest)

    for module in (q_network.network, *q_network.head.hidden_layers()):
        module.forward = types.MethodType(forward, module)
    return q_network.to(device)


@torch.no_grad()
def _try_channels_last(q_network: QNetwork) -> bool:
    """Convolutions are much faster so, but a network that calls `view` on their output cannot have it."""
    if not any(weight.ndim == 4 for weight in q_network.parameters()):
        return False
    try:
        q_network.to(memory_format=torch.channels_last)
        q_network.q_values(kernels.channels_last(q_network.blank_stacks(2)), q_network.initial_state(2))
    except RuntimeError:
        q_network.to(memory_format=torch.contiguous_format)
        return False
    return True


def round_target(agent: Agent) -> None:
    """Keep the target's matrices as its passes would round them, which spares doing that in every pass."""
    if not agent.settings.plugins:  # which may use theirs outside the autocast
        for layer in agent.target.network.modules():
            if type(layer) in (nn.Conv2d, nn.Linear, NoisyLinear):
                layer.to(agent.target.network.pixels.dtype)
