"""What each layer of a network makes of one state."""

import contextlib
from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor, nn

from dqn_tui.dqn.q_network import QNetwork
from dqn_tui.trainer.explain.records import Layer


def weight_count(module: nn.Module) -> int:
    return sum(weight.numel() for weight in module.parameters())


def _blocks(network: nn.Module) -> Iterator[tuple[str, nn.Module]]:
    """Its children. A sequence of blocks is taken block by block, and a sequence of single layers as one."""
    for name, child in network.named_children():
        if isinstance(child, nn.Sequential | nn.ModuleList) and all([*each.children()] for each in child):
            yield from ((f"{name} {number}", block) for number, block in enumerate(child, 1))
        elif name != "pixels":
            yield name, child


@torch.no_grad()
def trace(q_network: QNetwork, stacks: Tensor, hidden_state: Tensor) -> tuple[list[Layer], Tensor]:
    """The blocks that give feature maps, and then the features. Also gives the head's outputs."""
    layers: dict[str, Layer] = {}

    def record(name: str, block: nn.Module, _: object, output: object) -> None:
        if isinstance(output, Tensor) and output.ndim == 4 and weight_count(block):
            layers[name] = Layer(name, output[0].float().numpy().copy(), weight_count(block))

    with contextlib.ExitStack() as hooks:
        for name, block in _blocks(q_network.network):
            hooks.enter_context(block.register_forward_hook(partial(record, name)))
        features = q_network.features(stacks, hidden_state.clone())
    rest = weight_count(q_network.network) - sum(layer.weight_count for layer in layers.values())
    name = {"nature": "dense", "recurrent": "LSTM"}.get(q_network.architecture.network, "features")
    return [*layers.values(), Layer(name, features[0].numpy(), rest)], q_network.outputs(features)
