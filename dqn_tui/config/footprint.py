"""The memory and disk that a run takes, worked out without loading PyTorch."""

import math

from dqn_tui.config.settings import Settings

# A game's first screen takes a slot and is no transition. The spare covers games of 100 steps or more.
SPARE = 1.01
HOST_RESERVE = 1_500_000_000  # bytes besides the replay: networks, the compiler, evaluations and saves
GPU_RESERVE = 1_500_000_000  # networks, activations, and the workspaces of cuDNN and the graphs
_SLOT_BYTES = 84 * 84 + 32
_LIBRARIES, _CUDA_LIBRARIES, _CUDA_CONTEXT = 400_000_000, 2_000_000_000, 600_000_000
_EVALUATORS = 1_500_000_000  # the processes that evaluate beside a GPU
_COMPRESSION = 20  # of the replay on disk; of 57 games, all but one did better
_CHECKPOINTS, _HISTORY_PER_STEP = 90_000_000, 0.5


def capacity(settings: Settings) -> int:
    return min(settings.replay_capacity, settings.steps)


def replay_bytes(transitions: int) -> int:
    return math.ceil(transitions * SPARE) * _SLOT_BYTES


def memory(settings: Settings, on_gpu: bool = False, replay_on_gpu: bool = False) -> tuple[int, int]:
    """Bytes of main memory and of GPU memory, for a whole trainer."""
    replay = replay_bytes(capacity(settings))
    host = HOST_RESERVE + _LIBRARIES + (0 if replay_on_gpu else replay)
    if not on_gpu:
        return host, 0
    gpu = GPU_RESERVE + _CUDA_CONTEXT + (replay if replay_on_gpu else 0)
    return host + _CUDA_LIBRARIES + _EVALUATORS, gpu


def disk(settings: Settings) -> int:
    """Roughly: games differ in how well their screens compress."""
    replay = replay_bytes(capacity(settings)) // _COMPRESSION
    snapshots = (
        settings.snapshot_megabytes * 10**6 if settings.steps > settings.warmup_steps else 0
    )  # at most
    return replay + snapshots + _CHECKPOINTS + int(settings.steps * _HISTORY_PER_STEP)
