"""Making an agent that fits. A size that does not is refused now, with one that does, not hours from now."""

import contextlib
import copy
import resource
import sys
import time
from pathlib import Path

import msgspec
import numpy as np
import torch

from dqn_tui.atari.emulator import Emulator
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config import footprint
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.settings import Settings
from dqn_tui.config.streams import Stream
from dqn_tui.devices import cuda, descent, machine, precision
from dqn_tui.devices.hardware import CPU, Hardware
from dqn_tui.devices.randomness import OwnGenerator
from dqn_tui.dqn.agent import Agent
from dqn_tui.dqn.loop import draw
from dqn_tui.dqn.optimiser import Optimiser
from dqn_tui.dqn.q_network import QNetwork
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

_TIMED_BATCH = 32


def initial_q_network(settings: Settings, actions: int) -> QNetwork:
    """On the CPU, with the random weights of this seed."""
    torch.default_generator.manual_seed(Stream.INITIAL_WEIGHTS.torch_seed(settings.seed))
    return QNetwork(Architecture.of(settings, actions))


def make_emulator(settings: Settings, hardware: Hardware) -> Emulator:
    protocol = Protocol.of(settings, settings.max_game_frames)
    return Emulator(settings.game, protocol, settings.frame_stack, settings.envs, hardware.cores)


def make_agent(settings: Settings, online: QNetwork) -> Agent:
    """On the device of `online`, with the replay there too if it fits, and otherwise in host memory."""
    device, working_bytes = online.device, 0
    if device.type == "cuda" or settings.plugins:
        working_bytes = _try_a_round(settings, online)
    capacity, needed = footprint.capacity(settings), footprint.replay_bytes(footprint.capacity(settings))
    rooms = {}
    if device.type == "cuda" and settings.replay_memory != "host":
        # The compiler's copy, the check and the graphs each need what a round does.
        rooms[device] = cuda.free_memory(device) - max(footprint.GPU_RESERVE, 3 * working_bytes)
    if not rooms or settings.replay_memory == "auto":
        rooms[CPU] = min(machine.free_memory(), _free_addresses()) - footprint.HOST_RESERVE
    for memory, room in rooms.items():
        if needed <= room:
            torch.manual_seed(Stream.INITIAL_WEIGHTS.torch_seed(settings.seed, 1))
            with contextlib.suppress(torch.OutOfMemoryError):
                return _tuned(Agent(settings, online, memory))
            torch.cuda.empty_cache()  # another job has taken the room since it was measured
            rooms[memory] = min(needed // 2, cuda.free_memory(device) - footprint.GPU_RESERVE)
    memory = max(rooms, key=rooms.__getitem__)
    fits = int(0.95 * capacity * rooms[memory] / needed) // 1000 * 1000
    fix = f"use --replay-capacity {fits} or less" if fits > 0 else "free some memory"
    limited = _free_addresses() < machine.free_memory()
    where = memory if memory != CPU else "the limit of `ulimit -v`" if limited else "main memory"
    raise UserError(
        f"A replay of {units.count(capacity)} transitions needs {units.size(needed)}, but "
        f"{where} has room for {units.size(max(rooms[memory], 0))}; {fix}."
    )


def _free_addresses() -> int:
    """What `ulimit -v` leaves. The replay takes its addresses at once, though its memory only as it fills."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit - used


def _tuned(agent: Agent) -> Agent:
    precision.round_target(agent)
    for module in agent.modules():
        if isinstance(module, Optimiser):
            descent.speed_up(module)
    return agent


def _try_a_round(settings: Settings, online: QNetwork) -> int:
    """Bring out a part's faults, and a batch that is too large. Gives the GPU memory that a round takes."""
    batch_size = settings.batch_size
    while batch_size:
        with contextlib.suppress(torch.OutOfMemoryError):
            _one_round(msgspec.structs.replace(settings, batch_size=batch_size, replay_capacity=100), online)
            break
        batch_size //= 2
    if batch_size != settings.batch_size:
        fix = f"use --batch-size {batch_size}" if batch_size else "free some, or choose another --device"
        raise UserError(
            f"{online.device} has too little memory for batches of {settings.batch_size:,}; {fix}."
        )
    if online.device.type != "cuda":
        return 0
    torch.cuda.empty_cache()
    return torch.cuda.max_memory_allocated(online.device)


def seconds_per_sample(settings: Settings, online: QNetwork) -> float:
    """Of a minibatch, on a CPU: from the second of two small rounds, with its share of acting."""
    batch_size = min(settings.batch_size, _TIMED_BATCH)
    envs = max(1, batch_size * settings.update_period_steps // settings.batch_size)
    small = msgspec.structs.replace(
        settings, batch_size=batch_size, envs=envs, update_period_steps=envs, replay_capacity=100
    )
    return _one_round(small, online, times=2) / batch_size


def _one_round(settings: Settings, online: QNetwork, times: int = 1) -> float:
    """Gives the seconds that the last took the host."""
    agent, rng = Agent(settings, copy.deepcopy(online), online.device), np.random.default_rng(0)
    stacks, zeros = online.blank_stacks(settings.envs), torch.zeros(settings.envs)
    with OwnGenerator(0):
        for _ in range(times):
            start = time.perf_counter()
            q_values = agent.q_values(stacks, zeros.bool()).cpu().numpy()
            agent.explorer.choose(q_values, settings.warmup_steps, np.ones(settings.envs, bool), rng)
            for length in range(2):
                agent.store(stacks[:, -1], zeros.long(), zeros, zeros.bool(), zeros.int() + length)
            updates = -(-settings.envs // settings.update_period_steps)
            agent.learn(draw(rng, updates, settings.batch_size), torch.zeros(()))
    return time.perf_counter() - start
