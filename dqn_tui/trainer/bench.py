"""What this machine does: the real training loop while it learns, and each of its parts alone."""

import time
from collections.abc import Callable
from typing import NamedTuple

import msgspec
import numpy as np
import torch

from dqn_tui.atari.emulator import Emulator
from dqn_tui.config.settings import Settings
from dqn_tui.devices import hardware, placement, precision
from dqn_tui.devices.accelerator import Accelerator
from dqn_tui.devices.hardware import Hardware
from dqn_tui.dqn.loop import Loop, draw

_WARMUP_STEPS = 4000
_CAPACITY = 100_000


class Result(msgspec.Struct, frozen=True, kw_only=True):
    game: str
    preset: str
    envs: int
    device: str
    device_note: str
    precision: str
    cores: int
    compiled: bool
    cuda_graph: bool
    steps_per_second: float
    emulator_ceiling: float  # steps a second, with random actions and no learning
    learner_ceiling: float  # steps a second, with sampling and updating only
    round_milliseconds: dict[str, float]
    full_run_steps: int
    full_run_seconds: float  # without evaluations


class Learning(NamedTuple):
    """A loop that has begun to learn, at its final epsilon, after a short warm-up."""

    host: Hardware
    loop: Loop
    accelerator: Accelerator
    emulator: Emulator


def begin_learning(settings: Settings, notify: Callable[[str], None]) -> Learning:
    host = hardware.choose(settings.device, settings.precision, settings.threads)
    brief = {
        "warmup_steps": min(settings.warmup_steps, _WARMUP_STEPS),
        "replay_capacity": min(settings.replay_capacity, _CAPACITY),
        "steps": max(settings.steps, 2 * _CAPACITY),
    }
    brief |= dict.fromkeys(
        {"epsilon_decay_steps", "epsilon_time_constant_steps"} & settings.part_settings.keys(), 1
    )
    settings = Settings.of(settings.values() | brief)
    hardware.tune_memory()
    hardware.tune_thread(host.torch_threads)
    emulator = placement.make_emulator(settings, host)
    online = precision.move(
        placement.initial_q_network(settings, len(emulator.action_names)), host.device, host.dtype
    )
    loop = Loop(placement.make_agent(settings, online), journal=lambda row, rewards: None)
    accelerator = Accelerator(loop, host, notify)
    accelerator.start(emulator)
    while loop.update_count < 3 * loop.updates_at_once:
        accelerator.play_round()
    return Learning(host, loop, accelerator, emulator)


def measure(
    settings: Settings, activity: Callable[[str], None], notify: Callable[[str], None], seconds: float = 15
) -> Result:
    activity("Warming up and compiling" if settings.compile else "Warming up")
    return time_parts(settings, begin_learning(settings, notify), activity, seconds)


def time_parts(
    settings: Settings, learning: Learning, activity: Callable[[str], None], seconds: float
) -> Result:
    """Trains for `seconds`, and times each part for a fifth or a tenth of that."""
    host, loop, accelerator, emulator = learning
    agent, rng = loop.agent, np.random.default_rng(settings.seed)

    def seconds_each(name: str, work: Callable[[], object], duration: float) -> float:
        activity(f"Timing {name}")
        calls, start = 0, time.perf_counter()
        while time.perf_counter() - start < duration:
            work()
            calls += 1
        host.synchronise()
        return (time.perf_counter() - start) / calls

    first_step, start = loop.step, time.perf_counter()
    seconds_each("training", accelerator.play_round, seconds)
    speed = (loop.step - first_step) / (time.perf_counter() - start)

    stacks, new_games = torch.from_numpy(loop.now.stacks), torch.zeros(settings.envs, dtype=torch.bool)
    draws, progress = draw(rng, loop.updates_at_once, settings.batch_size), torch.zeros(())
    to_sample = (draws.to(agent.replay.device), progress.to(agent.replay.device))
    share = settings.envs / settings.update_period_steps / loop.updates_at_once  # of rounds, that learn
    emulating = seconds_each(
        "the emulator", lambda: emulator.step(rng.integers(agent.actions, size=settings.envs)), seconds / 5
    )
    acting = seconds_each("acting", lambda: agent.q_values(stacks, new_games).cpu(), seconds / 10)
    sampling = share * seconds_each("sampling", lambda: agent.replay.sample(*to_sample), seconds / 10)
    learner = share * seconds_each(
        "updating", lambda: agent.learn(draw(rng, *draws.shape), progress), seconds / 5
    )
    parts = {
        "emulator": emulating,
        "acting": acting,
        "sampling": sampling,
        "updating": max(0, learner - sampling),
    }
    warmup = min(settings.warmup_steps, settings.steps)
    return Result(
        game=settings.game,
        preset=settings.preset,
        envs=settings.envs,
        device=str(host.device),
        device_note=host.note,
        precision=host.precision,
        cores=host.cores,
        compiled=accelerator.mode.compiled,
        cuda_graph=accelerator.mode.captured,
        steps_per_second=round(speed, 1),
        emulator_ceiling=round(settings.envs / emulating, 1),
        learner_ceiling=round(settings.envs / learner, 1),
        round_milliseconds={name: round(1000 * part, 3) for name, part in parts.items()},
        full_run_steps=settings.steps,
        full_run_seconds=round(warmup * emulating / settings.envs + (settings.steps - warmup) / speed),
    )
