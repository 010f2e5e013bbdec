"""Putting stored weights into a Q-network that may not be the one that they were trained in."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch

from dqn_tui.atari import console
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.settings import Settings
from dqn_tui.dqn.q_network import QNetwork
from dqn_tui.runs.tensorfile import Tensors
from dqn_tui.runs.weights import Weights
from dqn_tui.text.errors import UserError

_OUTPUT = "head.output"


def _layer(name: str) -> str:
    """`network.conv1.weight` is of `network.conv1`, and so is a spectral norm's tensor."""
    return (
        name.partition(".parametrizations.")[0] if ".parametrizations." in name else name.rpartition(".")[0]
    )


def _shapes(tensors: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in tensors.items()}


def misfits(tensors: Tensors, settings: Settings) -> list[str]:
    """The layers in which these differ from the Q-network of `settings`, by a tensor's name or shape."""
    actions = console.action_count(settings.game, settings.full_actions)
    own = QNetwork(Architecture.of(settings, actions)).state_dict()
    return sorted({_layer(name) for name, _ in _shapes(own).items() ^ _shapes(tensors).items()})


def _listed(layers: Iterable[str]) -> str:
    """By their blocks, so that a deep network's fit in a line."""
    return ", ".join(
        dict.fromkeys(
            layer.removeprefix("network.").removeprefix("head.").partition(".")[0] for layer in layers
        )
    )


def take_layers(q_network: QNetwork, game: str, source: Weights) -> str:
    """Copy each layer that has the same name and shapes, and say which. The source's `parent` names it.

    An output layer holds the values of one game, so it is taken only for the same game.
    """
    own, tensors, parent = q_network.state_dict(), source.tensors, source.header.parent
    assert parent
    name = parent.run + (f" (step {parent.step:,})" if parent.step else "")
    shared = [key for key in own if key in tensors]
    refused = {_layer(key) for key in shared if own[key].shape != tensors[key].shape}
    if source.header.game != game:
        refused |= {_layer(key) for key in shared if key.startswith(_OUTPUT)}
    taken = [key for key in shared if _layer(key) not in refused]
    if not taken:
        raise UserError(f"No layer of {name} fits this network; give the --preset or --network that it has.")
    q_network.load_state_dict({key: torch.from_numpy(tensors[key]) for key in taken}, strict=False)

    layers = dict.fromkeys(map(_layer, taken))
    new = _listed(layer for key, _ in q_network.named_parameters() if (layer := _layer(key)) not in layers)
    said = f"Took {_listed(layers)} from {name}" + (f", and left {new} untrained." if new else ".")
    if source.header.architecture.centred_input != q_network.architecture.centred_input:
        return (
            f"{said} Only one of the two has --centred-input, so these layers see other inputs than before."
        )
    return said
