"""What a checkpoint holds of a `Loop`: taking it, and putting it back."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from dqn_tui.config.version import VERSION
from dqn_tui.devices import transfer
from dqn_tui.dqn.loop import Loop
from dqn_tui.runs.chunks import Rows
from dqn_tui.runs.states import Header, HistoryPosition
from dqn_tui.text.errors import UserError


class Diverged(UserError):
    """Nothing more may be saved."""

    def __init__(self) -> None:
        super().__init__(
            "The loss or the weights are no longer finite, so training stopped and kept its last good "
            "checkpoint; start a new run with a lower --learning-rate."
        )


class WeightsCopy(NamedTuple):
    """The online network as it was at one step."""

    step: int
    seconds: float
    arrays: transfer.Arrays


def check_finite(arrays: Mapping[str, NDArray[Any]]) -> None:
    """A part's own buffers may hold an infinity on purpose, as a running minimum does at first."""
    for name, array in arrays.items():
        if np.isnan(array).any() or (name.endswith(("weight", "bias")) and np.isinf(array).any()):
            raise Diverged


def take(loop: Loop, history: HistoryPosition) -> tuple[Header, transfer.Arrays]:
    """All but the replay's rows, which are in the chunks."""
    agent = loop.agent
    tensors = agent.state_dict() | {f"replay.{name}": tensor for name, tensor in agent.replay.state().items()}
    if agent.held_out is not None:
        tensors["held_out"] = agent.held_out
    exploration, sampling = (
        json.dumps(rng.bit_generator.state) for rng in (loop.exploration_rng, loop.sampling_rng)
    )
    header = Header(
        *(loop.step, loop.update_count, exploration, sampling, history),
        settings=loop.settings.values(),
        version=VERSION,
        steps_to_refill=loop.steps_to_refill,
    )
    return header, transfer.copy_out(tensors)


def put_back(loop: Loop, header: Header, arrays: Mapping[str, NDArray[Any]]) -> list[str]:
    """All but the replay. Gives the parts that start afresh, which only those of a new fork may."""
    agent, own = loop.agent, loop.agent.state_dict()
    misfits = {
        name.partition(".")[0] for name in own if name not in arrays or arrays[name].shape != own[name].shape
    }
    is_new_fork = header.parent is not None and header.parent.step == header.step
    fresh: list[str] = [
        part for part in ("optimiser", "explorer", "reward") if is_new_fork and part in misfits
    ]
    stored = [name for name in own if name.partition(".")[0] not in fresh]
    agent.load_state_dict({name: torch.from_numpy(arrays[name]) for name in stored}, strict=not fresh)
    agent.held_out = torch.from_numpy(arrays["held_out"]).to(agent.device) if "held_out" in arrays else None
    loop.step, loop.update_count = header.step, header.update_count
    agent.optimiser.earlier_updates.copy_(header.update_count - agent.optimiser.step_count)
    loop.steps_to_refill = header.steps_to_refill
    loop.exploration_rng.bit_generator.state = json.loads(header.exploration)
    loop.sampling_rng.bit_generator.state = json.loads(header.sampling)
    return fresh


def put_back_rows(loop: Loop, rows: Rows) -> None:
    replay = loop.agent.replay
    fields = (rows.screens, rows.actions, rows.learning_rewards, rows.terminals, rows.lengths)
    for piece in zip(
        *(torch.from_numpy(field).to(replay.device).split(replay.window) for field in fields), strict=True
    ):
        replay.add(*piece)
