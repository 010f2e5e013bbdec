"""The DQN files of Stable-Baselines3 and CleanRL, read without running any code that is in them.

PyTorch is imported late, so that a file which is plainly wrong is refused at once.
"""

import io
import json
import pickle
import warnings
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.catalogue import FIELDS
from dqn_tui.runs.weights import Header, Weights
from dqn_tui.text import units
from dqn_tui.text.errors import Damaged, UserError

SUFFIXES = (".zip", ".cleanrl_model", ".pth", ".pt")
MAX_BYTES = 100_000_000  # unpacked; the paper's network and its target take 14 MB

_PROTOCOL = Protocol(fire_start=True)
_SB3 = {
    "network.conv1": "q_net.features_extractor.cnn.0",
    "network.conv2": "q_net.features_extractor.cnn.2",
    "network.conv3": "q_net.features_extractor.cnn.4",
    "network.dense": "q_net.features_extractor.linear.0",
    "head.output.linear": "q_net.q_net.0",
}
_CLEANRL = {name: f"network.{index}" for name, index in zip(_SB3, (0, 2, 4, 7, 9), strict=True)}


class _Description(msgspec.Struct):
    """SB3's `data`, less its `:serialized:` fields, which are pickles."""

    num_timesteps: int = 0
    policy_kwargs: dict[str, Any] | None = None


def recognises(path: Path) -> bool:
    """Whether this file is for `read`, and is not dqn-tui's own."""
    return path.suffix.lower() in SUFFIXES


def read(path: Path, game: str | None) -> Weights:
    try:
        state_file, description = _unpack(path)
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror or error}); check the path.") from None
    except zipfile.BadZipFile, zlib.error, msgspec.ValidationError, EOFError, RuntimeError, ValueError:
        raise Damaged(path, "it is cut short, or is not a PyTorch model of SB3 or CleanRL") from None
    if game is None:
        raise UserError(f"{path} does not say which game it plays; name that with --game.")
    options = description.policy_kwargs or {}
    if not options.get("normalize_images", True) or "NatureCNN" not in str(
        options.get("features_extractor_class", "NatureCNN")
    ):
        raise _other_network(path)
    tensors = _translate(path, _load(path, state_file))
    shape = Architecture(
        actions=len(tensors["head.output.linear.bias"]), stack=tensors["network.conv1.weight"].shape[1]
    )

    from dqn_tui.atari.emulator import Emulator

    if shape.actions != (actions := len(Emulator(game, _PROTOCOL, 1).action_names)):
        raise UserError(f"{path} has {shape.actions} actions and {game} has {actions}; check --game.")
    return Weights(Header(game, _PROTOCOL, shape, description.num_timesteps), tensors)


def _unpack(path: Path) -> tuple[bytes, _Description]:
    """A file of PyTorch's, which is itself a zip. SB3 puts one inside another."""

    def check(size: int) -> None:
        if size > MAX_BYTES:
            raise UserError(
                f"{path} unpacks to {units.size(size)}, over the limit of {units.size(MAX_BYTES)}; "
                "give a DQN with the paper's network."
            )

    def members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
        check(sum(member.file_size for member in archive.infolist()))
        return {PurePosixPath(member.filename).name: member for member in archive.infolist()}

    def content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
        with archive.open(member) as file:
            return file.read(MAX_BYTES)  # whatever size it claims

    check(path.stat().st_size)
    state_file, description = path.read_bytes(), _Description()
    with zipfile.ZipFile(io.BytesIO(state_file)) as archive:
        if "policy.pth" in (found := members(archive)):
            state_file = content(archive, found["policy.pth"])
            if "data" in found:  # Python's JSON has NaN and Infinity, which msgspec's does not
                description = msgspec.convert(json.loads(content(archive, found["data"])), _Description)
    with zipfile.ZipFile(io.BytesIO(state_file)) as archive:
        if "data.pkl" not in members(archive) or archive.testzip():
            raise zipfile.BadZipFile
    return state_file, description


def _load(path: Path, state_file: bytes) -> object:
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            return torch.load(io.BytesIO(state_file), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise UserError(
            f"{path} holds more than weights, and opening the rest could run code; give a plain state dict."
        ) from None
    except Exception:  # what a malformed file raises in there is not documented
        raise Damaged(path, "PyTorch cannot read it") from None


def _translate(path: Path, state: object) -> dict[str, NDArray[np.float32]]:
    import torch

    from dqn_tui.dqn.q_network import QNetwork

    if not isinstance(state, dict):
        raise _other_network(path)
    state = {name: tensor for name, tensor in state.items() if not str(name).startswith("q_net_target.")}
    for layout in (_SB3, _CLEANRL):
        names = {f"{ours}.{part}": f"{layout[ours]}.{part}" for ours in layout for part in ("weight", "bias")}
        if state.keys() == set(names.values()):
            break
    else:
        raise _other_network(path)
    tensors = {ours: state[theirs] for ours, theirs in names.items()}
    if not all(isinstance(t, torch.Tensor) and t.layout is torch.strided for t in tensors.values()):
        raise _other_network(path)
    actions = tensors["head.output.linear.bias"].numel()
    stack = tensors["network.conv1.weight"].numel() // (32 * 8 * 8)
    if not (0 < actions <= 18 and 0 < stack <= (FIELDS["frame_stack"].most or 0)):
        raise _other_network(path)
    arrays = {}
    for name, ours in QNetwork(Architecture(actions=actions, stack=stack)).named_parameters():
        if tensors[name].shape != ours.shape:
            raise _other_network(path)
        arrays[name] = tensors[name].detach().float().numpy()
        if not np.isfinite(arrays[name]).all():
            raise Damaged(path, "its weights are not finite")
    return arrays


def _other_network(path: Path) -> UserError:
    return UserError(
        f"{path} is from another algorithm or network; give an SB3 DQN with the default CnnPolicy, "
        "or a model from CleanRL's dqn_atari.py."
    )
