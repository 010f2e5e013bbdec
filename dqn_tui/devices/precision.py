"""Mixed precision and the channels-last layout, put around a network from outside."""

import types
from typing import Any

import torch
from torch import Tensor

from dqn_tui.dqn.parts import Network
from dqn_tui.dqn.q_network import QNetwork


def move(q_network: QNetwork, device: torch.device, dtype: torch.dtype) -> QNetwork:
    """Move a Q-network from the CPU. Its network computes in `dtype`; weights and head stay float32."""
    channels_last = _try_channels_last(q_network)
    network = q_network.network
    network.pixels.dtype = dtype

    def forward(self: Network, stacks: Tensor, *hidden_state: Tensor) -> Any:
        stacks = _channels_last(stacks) if channels_last else stacks
        if dtype is torch.float32 or stacks.is_meta:
            return type(self).forward(self, stacks, *hidden_state)
        with torch.autocast(stacks.device.type, dtype):
            return type(self).forward(self, stacks, *hidden_state)

    network.forward = types.MethodType(forward, network)  # type: ignore[method-assign]
    return q_network.to(device)


@torch.no_grad()
def _try_channels_last(q_network: QNetwork) -> bool:
    """Convolutions are much faster so, but a network that calls `view` on their output cannot have it."""
    if not any(weight.ndim == 4 for weight in q_network.parameters()):
        return False
    try:
        q_network.to(memory_format=torch.channels_last)
        q_network.q_values(_channels_last(q_network.blank_stacks(2)), q_network.initial_state(2))
    except RuntimeError:
        q_network.to(memory_format=torch.contiguous_format)
        return False
    return True


def _channels_last(stacks: Tensor) -> Tensor:
    """A CPU moves single bytes slowly, so a stack of four is put together as a 32-bit word a pixel."""
    if stacks.shape[1:2] != (4,) or stacks.ndim != 4 or stacks.dtype is not torch.uint8 or not stacks.is_cpu:
        return stacks
    words = stacks[:, 0].int()
    for screen in (1, 2, 3):
        words.add_(stacks[:, screen].int(), alpha=256**screen)
    return words[..., None].view(torch.uint8).permute(0, 3, 1, 2)
