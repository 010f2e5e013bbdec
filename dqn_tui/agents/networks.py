"""From stored weights to a Q-network that plays."""

import torch

from dqn_tui.devices import precision
from dqn_tui.devices.hardware import CPU
from dqn_tui.dqn.layers import NoisyLinear
from dqn_tui.dqn.q_network import QNetwork
from dqn_tui.runs.tensorfile import Tensors
from dqn_tui.runs.weights import Weights


def load_arrays(module: torch.nn.Module, arrays: Tensors) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})


def for_evaluation(
    weights: Weights, device: torch.device = CPU, dtype: torch.dtype = torch.float32
) -> QNetwork:
    """Noisy layers use their mean weights. The caller's own random numbers are left alone."""
    with torch.random.fork_rng(devices=[]):
        q_network = QNetwork(weights.header.architecture).requires_grad_(False)
        load_arrays(q_network, weights.tensors)
        for layer in q_network.modules():
            if isinstance(layer, NoisyLinear):
                layer.noisy = False
        return precision.move(q_network, device, dtype)
