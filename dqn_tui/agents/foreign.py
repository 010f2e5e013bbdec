"""Other libraries' DQNs, such as Stable-Baselines3's and CleanRL's, known by the shapes of their layers."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from dqn_tui.agents import containers, pickles
from dqn_tui.agents.pickles import Contents
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.catalogue import FIELDS
from dqn_tui.runs.weights import Header, Weights
from dqn_tui.text.errors import Damaged, UserError

type Arrays = dict[str, NDArray[Any]]

SUFFIXES = (".zip", ".cleanrl_model", ".pth", ".pt")
_HEAD_BYTES = 1_000_000
_ALL_ACTIONS = 18
_PROTOCOL = Protocol(fire_start=True)
_STEP_NAMES = ("num_timesteps", "global_step", "step", "steps")
_SECOND_HEAD = r"(adv|val|critic).*weight$"
# The first pattern that the names in a file match says what it is.
_OTHERS = {
    r"^clip_range$": "a PPO agent",
    r"action_net|value_net|actor|critic": "an actor-critic agent, as of PPO or A2C",
    r"quantile|atoms|support": "a distributional agent",
    r"(adv|val).*weight$": "a dueling network",
    r"sigma": "a noisy network",
    r"^param_groups": "an optimiser's state",
    r"weight": "a network that is not the paper's",
}


def recognises(path: Path) -> bool:
    """Whether this file is for `read`. One of dqn-tui's own is not, even when it is damaged."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return path.suffix.lower() in SUFFIXES
    kind = containers.kind_of(head)
    if kind == "safetensors":
        try:
            table = json.loads(head[8 : 8 + int.from_bytes(head[:8], "little")])
            return not {"dqn_tui_format", "crc32"} & set(table.get("__metadata__") or ())
        except ValueError, TypeError, RecursionError:
            return False
    if head[8:24] == b'{"__metadata__":' and containers.OWN_MARK in head:
        return False
    if kind or containers.stranger(head):
        return True
    return path.suffix.lower() in SUFFIXES if head else path.suffix not in (".safetensors", ".ckpt")


def layers(path: Path, game: str) -> Weights:
    """The network, taken to be for `game` without a look at that game's actions."""
    contents = containers.read(path)
    tensors = {name: _float32(array) for name, array in _online_network(path, contents).items()}
    if not all(np.isfinite(array).all() for array in tensors.values()):
        raise Damaged(path, "its weights are not finite")
    shape = Architecture(
        actions=len(tensors["head.output.linear.bias"]), stack=tensors["network.conv1.weight"].shape[1]
    )
    steps = (
        step for name in _STEP_NAMES if isinstance(step := contents.get(name), int) and 0 <= step < 2**63
    )
    return Weights(Header(game, _PROTOCOL, shape, int(next(steps, 0))), tensors)


def read(path: Path, game: str | None) -> Weights:
    header, tensors = layers(path, game or "")
    if game is None:
        raise UserError(f"{path} does not say which game it plays; name that with --game.")

    from dqn_tui.atari import console

    actions, minimal = header.architecture.actions, console.cartridge(game).minimal_actions
    if actions not in (minimal, _ALL_ACTIONS):
        raise UserError(f"{path} has {actions} actions and {game} has {minimal}; check --game.")
    protocol = msgspec.structs.replace(_PROTOCOL, full_actions=actions != minimal)
    return Weights(msgspec.structs.replace(header, protocol=protocol), tensors)


def _online_network(path: Path, contents: Contents) -> Arrays:
    """The one network of the paper's shape that is not a target network, under our names."""
    for name, value in contents.items():
        if name.endswith("normalize_images") and value is False:
            raise _other(path, "a network for pixels that are not divided by 255")
        if name.endswith("features_extractor_class") and not re.search("NatureCNN|Flatten", str(value)):
            raise _other(path, "a network with a features extractor of its own")
    arrays = {name: x for name, x in contents.items() if isinstance(x, np.ndarray) and x.ndim}
    firsts = [name.split(".") for name, array in arrays.items() if array.shape[2:] == (8, 8)]
    found: dict[str, Arrays] = {}
    for steps in firsts:
        for prefix in ("".join(f"{step}." for step in steps[:depth]) for depth in range(len(steps))):
            if network := _as_ours({name: x for name, x in arrays.items() if name.startswith(prefix)}):
                found[prefix.rstrip(".")] = network
                break
    online = [name for name in found if not re.search(r"target|tgt|_old\b", name, re.I)] or list(found)
    outside = (name for name in arrays if not any(name.startswith(prefix) for prefix in found))
    if not online or any(re.search(_SECOND_HEAD, name) for name in outside):
        kinds = (kind for pattern, kind in _OTHERS.items() if any(re.search(pattern, n) for n in contents))
        raise _other(path, next(kinds, "no network"))
    first, *others = (found[name] for name in online)
    if not all(other[name].tobytes() == first[name].tobytes() for other in others for name in first):
        names = ", ".join(repr(name[:60]) for name in online[:3])
        raise UserError(f"{path} holds several networks ({names}); save the one to play by itself.")
    return first


def _as_ours(arrays: Arrays) -> Arrays | None:
    """These under our names, if they are the weights and biases of the paper's five layers, and no more."""
    layers = {x.shape: name.removesuffix("weight") for name, x in arrays.items() if name.endswith("weight")}
    stack = next((shape[1] for shape in layers if shape[2:] == (8, 8)), 0)
    actions = next((shape[0] for shape in layers if shape[1:] == (512,)), 0)
    shapes = {
        "network.conv1": (32, stack, 8, 8),
        "network.conv2": (64, 32, 4, 4),
        "network.conv3": (64, 64, 3, 3),
        "network.dense": (512, 3136),
        "head.output.linear": (actions, 512),
    }
    if len(arrays) != 2 * len(shapes) or layers.keys() != set(shapes.values()):
        return None
    if not (0 < actions <= _ALL_ACTIONS and 0 < stack <= (FIELDS["frame_stack"].most or 0)):
        return None
    network: Arrays = {}
    for ours, shape in shapes.items():
        bias = arrays.get(f"{layers[shape]}bias")
        if bias is None or bias.shape != shape[:1]:
            return None
        network |= {f"{ours}.weight": arrays[f"{layers[shape]}weight"], f"{ours}.bias": bias}
    return (
        network if all(x.dtype.kind == "f" or x.dtype == pickles.BFLOAT16 for x in network.values()) else None
    )


def _float32(array: NDArray[Any]) -> NDArray[np.float32]:
    if array.dtype == pickles.BFLOAT16:
        array = (array["upper_half"].astype(np.uint32) << 16).view(np.float32)
    with np.errstate(over="ignore"):
        return array.astype(np.float32, order="C")


def _other(path: Path, kind: str) -> UserError:
    return UserError(
        f"{path} holds {kind}; another algorithm or network cannot be played, so give a DQN with the paper's "
        "layers, such as SB3's default CnnPolicy or CleanRL's dqn_atari.py."
    )
