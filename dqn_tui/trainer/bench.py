"""What this machine does: the real training loop while it learns, and each of its parts alone."""

import time
from collections.abc import Callable

import msgspec
import numpy as np

from dqn_tui.agent import hardware
from dqn_tui.agent.dqn import Agent
from dqn_tui.atari.emulator import Emulator
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.settings import Settings
from dqn_tui.trainer.train import Training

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
    steps_per_second: float
    emulator_ceiling: float  # steps a second, with random actions and no learning
    learner_ceiling: float  # steps a second, with sampling and updating only
    round_milliseconds: dict[str, float]
    full_run_steps: int
    full_run_seconds: float  # without evaluations


def measure(settings: Settings, activity: Callable[[str], None], seconds: float = 15) -> Result:
    """Trains for `seconds` at the final epsilon, and times each part for a fifth of that."""
    brief = msgspec.structs.replace(
        settings,
        warmup_steps=min(settings.warmup_steps, _WARMUP_STEPS),
        epsilon_decay_steps=0,
        replay_capacity=min(settings.replay_capacity, _CAPACITY),
    )
    host = hardware.choose(settings.device, settings.precision, settings.threads)
    protocol = Protocol.of(settings, settings.max_game_frames)
    activity("Warming up")
    emulator = Emulator(settings.game, protocol, settings.frame_stack, settings.envs, host.cores)
    agent = Agent(brief, len(emulator.action_names), host, activity)
    training = Training(brief, agent, journal=lambda row: None)
    training.start_games(emulator)
    while training.agent.updates < 10 * training.block:
        training.play_round()

    def seconds_each(name: str, work: Callable[[], object], duration: float) -> float:
        activity(f"Timing {name}")
        calls, start = 0, time.perf_counter()
        while time.perf_counter() - start < duration:
            work()
            calls += 1
        host.synchronise()
        return (time.perf_counter() - start) / calls

    first_step, start = training.step, time.perf_counter()
    seconds_each("training", training.play_round, seconds)
    speed = (training.step - first_step) / (time.perf_counter() - start)

    rng = np.random.default_rng(settings.seed)

    def emulate() -> None:
        emulator.send(rng.integers(agent.actions, size=settings.envs))
        emulator.receive()

    emulator.send(np.zeros(settings.envs, np.int64))
    stacks = emulator.receive().stacks
    blocks_per_round = settings.envs / settings.update_period_steps / training.block
    emulating = seconds_each("the emulator", emulate, seconds / 5)
    acting = seconds_each(
        "acting", lambda: agent.act(stacks, np.zeros(settings.envs, bool), 0, rng), seconds / 10
    )
    draws = training.block * settings.batch_size
    sampling = blocks_per_round * seconds_each(
        "sampling", lambda: agent.sample_batch(draws, rng), seconds / 10
    )
    learning = blocks_per_round * seconds_each(
        "updating", lambda: agent.learn(training.block, rng), seconds / 5
    )
    parts = {
        "emulator": emulating,
        "acting": acting,
        "sampling": sampling,
        "updating": max(0, learning - sampling),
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
        steps_per_second=round(speed, 1),
        emulator_ceiling=round(settings.envs / emulating, 1),
        learner_ceiling=round(settings.envs / learning, 1),
        round_milliseconds={name: round(1000 * part, 3) for name, part in parts.items()},
        full_run_steps=settings.steps,
        full_run_seconds=round(warmup * emulating / settings.envs + (settings.steps - warmup) / speed),
    )
