"""A copy of an agent to experiment on, from a run's checkpoint or from weights alone. Nothing is written."""

import contextlib
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch

from dqn_tui.agents import networks
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config import presets
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.settings import Settings
from dqn_tui.devices.hardware import CPU
from dqn_tui.dqn.agent import Agent
from dqn_tui.dqn.q_network import QNetwork
from dqn_tui.runs import chunks, tensorfile
from dqn_tui.runs.chunks import Rows
from dqn_tui.runs.directory import Run
from dqn_tui.runs.states import Checkpoint
from dqn_tui.runs.weights import Header, Weights
from dqn_tui.text.errors import Damaged, UserError
from dqn_tui.trainer.checkpoint import Checkpoints
from dqn_tui.trainer.explain.records import Provenance

# Of the run's replay. Unpacking all of a million would take 7 GB, and as long as a resume.
MOST_READ = 20_000
_SHAPES = ("network", "head", "dueling", "shared_stream", "centred_input")


class Copy(NamedTuple):
    provenance: Provenance
    agent: Agent  # for one game, with a replay that is still to be filled
    protocol: Protocol
    rows: Rows | None  # the newest of the run's replay
    priorities: tensorfile.Tensors  # as `Replay.state` gave them


def of_run(run: Run, weights: Weights) -> Copy:
    """From its newest whole checkpoint. If it has none, from `weights`, which must be its own."""
    settings, actions = run.settings(), weights.header.architecture.actions
    try:
        found = Checkpoints(run, settings, actions).newest()
    except UserError:
        found = None
    if not found:
        return of_weights(weights, settings)
    agent = _agent(settings, QNetwork(Architecture.of(settings, actions)))
    for name, own in agent.state_dict().items():
        # A part may keep something for each of N games, and a new fork may lack a part's state.
        if name in found.arrays and found.arrays[name].shape == own.shape:
            own.copy_(torch.from_numpy(found.arrays[name]))
    step, rows = found.header.step, _newest_rows(run, found, settings)
    stored = min(step, settings.replay_capacity) - found.header.steps_to_refill
    read = int(np.count_nonzero(rows.lengths)) if rows else 0
    provenance = _provenance(settings, agent, step, found.arrays)._replace(
        from_checkpoint=True, stored_transitions=max(stored, read), read_transitions=read
    )
    priorities = tensorfile.under("replay.", found.arrays)
    return Copy(provenance, agent, weights.header.protocol, rows if read else None, priorities)


def of_weights(weights: Weights, fallback: Settings | None = None, preset: str | None = None) -> Copy:
    """With the settings of `preset`, or else those in the file, or `fallback`, or the likeliest preset's."""
    header, step = weights.header, weights.header.step
    settings = None if preset else Settings.stored(header.settings) if header.settings else fallback
    assumed = settings is None
    if settings is None:
        settings = _assume(header, preset or _likeliest_preset(header.architecture))
        step = step or settings.steps  # other libraries' files do not all say
    online = QNetwork(header.architecture)
    networks.load_arrays(online, weights.tensors)
    agent = _agent(settings, online)
    provenance = _provenance(settings, agent, step, [f"online.{name}" for name in weights.tensors])._replace(
        assumed_settings=assumed, knows_step=step == header.step
    )
    return Copy(provenance, agent, header.protocol, None, {})


def _provenance(settings: Settings, agent: Agent, step: int, read: Collection[str]) -> Provenance:
    made_up = frozenset(name.partition(".")[0] for name in agent.state_dict() if name not in read)
    return Provenance(settings, agent.online.architecture, agent.online.sequence_steps, step, made_up)


def _agent(settings: Settings, online: QNetwork) -> Agent:
    return Agent(msgspec.structs.replace(settings, envs=1, replay_capacity=1), online, CPU)


def _newest_rows(run: Run, found: Checkpoint, settings: Settings) -> Rows | None:
    """A replay has no gaps, so they go back no further than a chunk that is damaged or gone."""
    pieces: list[Rows] = []
    with contextlib.suppress(Damaged):
        for chunk in reversed(found.header.chunks):
            pieces.insert(0, chunks.read(run.replay, chunk, settings))
            if sum(each.lengths.size for each in pieces) >= MOST_READ:
                break
    if not pieces:
        return None
    rows = Rows._make(map(np.concatenate, zip(*pieces, strict=True)))
    # A length of 0 leaves a slot as only the history of later ones. So it is for those whose own history
    # was not read, and for those that have left the replay but not yet the disk.
    rows.lengths[rows.lengths.clip(max=settings.frame_stack) > np.arange(len(rows.lengths))[:, None]] = 0
    rows.lengths.flat[np.flatnonzero(rows.lengths)[: -settings.replay_capacity]] = 0
    return rows


def _likeliest_preset(architecture: Architecture) -> str:
    def matches(preset: str) -> bool:
        usual = presets.unchecked({"game": "", "preset": preset})
        return all(getattr(usual, name) == getattr(architecture, name) for name in _SHAPES)

    return next(filter(matches, presets.PRESETS), "nature")


def _assume(header: Header, preset: str) -> Settings:
    """A preset's way of exploring and learning, for the network and the games of these weights."""
    architecture, protocol = header.architecture, header.protocol
    usual = presets.unchecked({"game": header.game, "preset": preset})
    own: dict[str, Any] = {name: getattr(architecture, name) for name in (*_SHAPES, "plugins")}
    own |= {name: getattr(protocol, name) for name in ("full_actions", "sticky_actions", "frame_skip")}
    # The network and the head read their settings from the architecture, and the other parts from these.
    return msgspec.structs.replace(usual, frame_stack=architecture.stack, **own)
