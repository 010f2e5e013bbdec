"""Format 1, read as format 2. Nothing here writes: a run that is only looked at stays as it was.

Format 1's `config.toml`, `metrics.jsonl`, `status.json` and `evaluation.json` are valid in format 2.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from dqn_tui.atari.protocol import SCREEN_SIZE
from dqn_tui.config import presets
from dqn_tui.config.settings import Settings

type Arrays = dict[str, NDArray[Any]]

_NETWORK_NAMES = {
    "lstm.weight": "input_gates.weight",
    "lstm.bias": "input_gates.bias",
    "lstm.recurrent_weight": "hidden_gates.weight",
}


def _q_network(old: Mapping[str, NDArray[Any]], stack: int, value_rows: int) -> Arrays:
    """Weights, or anything shaped like them. `value_rows` are those of a dueling head's value."""
    new = {}
    for name, array in old.items():
        layer, _, kind = name.partition(".")
        if name == "mean_screen":
            new["network.pixels.mean"] = np.tile(array, (1, stack, 1, 1))
        elif layer == "output" and value_rows:
            new[f"head.output.value.{kind}"] = array[:value_rows]
            new[f"head.output.advantage.{kind}"] = array[value_rows:]
        elif layer == "output":
            new[f"head.output.linear.{kind}"] = array
        else:
            flat = layer in ("dense", "lstm") and array.ndim == 4
            new[f"network.{_NETWORK_NAMES.get(name, name)}"] = (
                array.reshape(len(array), -1) if flat else array
            )
    return new


def weights(header: dict[str, Any], tensors: Arrays) -> tuple[dict[str, Any], Arrays]:
    old = header["network"]
    architecture = {name: old[name] for name in ("actions", "stack", "dueling", "noisy", "centred_input")} | {
        "network": old["kind"],
        "head": "categorical" if old["atoms"] > 1 else "scalar",
        "shared_stream": old["streams"] == 1,
        "part_settings": {name: old[name] for name in ("atoms", "value_limit", "layer_norm")},
    }
    value_rows = old["atoms"] if old["dueling"] else 0
    return header | {"architecture": architecture}, _q_network(tensors, old["stack"], value_rows)


def state(header: dict[str, Any], tensors: Arrays, settings: Settings) -> tuple[dict[str, Any], Arrays]:
    """Format 1 kept a run's settings only in its `config.toml`."""
    header = header | {
        "update_count": header["updates"],
        "history": header["place"],
        "chunks": [[*chunk, 1] for chunk in header["chunks"]],
    }
    if not tensors:
        return header, {}
    value_rows = int(settings.part_settings.get("atoms", 1)) if settings.dueling else 0

    def group(prefix: str) -> Arrays:
        own = {name.removeprefix(prefix): array for name, array in tensors.items() if name.startswith(prefix)}
        return _q_network(own, settings.frame_stack, value_rows)

    new = {f"{net}.{name}": array for net in ("online", "target") for name, array in group(f"{net}.").items()}
    means, squares = group("mean_gradient."), group("variance.")
    for name, mean in means.items():
        square = squares[name]
        if settings.optimiser == "rmsprop":  # it kept n − g² + ε in place of n
            square = np.maximum(square - np.float32(settings.rmsprop_epsilon), 0) + mean**2
        key = name.replace(".", "/")
        new |= {f"optimiser.mean.{key}": mean, f"optimiser.mean_square.{key}": square}
    new["optimiser.step_count"] = np.array(header["updates"])
    new |= {f"replay.{name}": tensors[name] for name in ("priorities", "highest_priority") if name in tensors}
    if "held_out" in tensors:  # each screen was 21×21 blocks of 4×4 pixels
        blocks = tensors["held_out"].reshape(-1, settings.frame_stack, 21, 21, 4, 4)
        new["held_out"] = blocks.swapaxes(3, 4).reshape(-1, settings.frame_stack, SCREEN_SIZE, SCREEN_SIZE)
    return header, new


def slot_type(current: np.dtype[np.void]) -> np.dtype[np.void]:
    """A slot of the replay had only the game's own reward."""
    return np.dtype(
        [(name, current[name]) for name in current.names or () if name != "learning_rewards"], align=True
    )


def learning_rewards(rewards: NDArray[np.float32], settings: Settings) -> NDArray[np.float32]:
    """Rewards were clipped as they were sampled."""
    return rewards.clip(-1, 1) if settings.part_settings["clip_rewards"] else rewards


def plan(stored: dict[str, Any]) -> dict[str, Any]:
    """A sweep's `sweep.json`, in which each cell had its settings as a `config.toml` does."""
    cells = [
        cell | {"settings": msgspec.to_builtins(presets.unchecked(cell["settings"]))}
        for cell in stored["cells"]
    ]
    return {name: value for name, value in stored.items() if name != "format_version"} | {"cells": cells}
