"""Where to compute, in what precision, on how many threads, and where the replay fits."""

import ctypes
from typing import NamedTuple

import torch

from dqn_tui.agent import cuda
from dqn_tui.config import footprint
from dqn_tui.devices import machine
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

CPU = torch.device("cpu")
_MAX_TORCH_THREADS = 8  # a batch of 32 does not split further with any gain


class Hardware(NamedTuple):
    device: torch.device
    dtype: torch.dtype
    cores: int
    note: str = ""  # why `auto` fell to the CPU

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    @property
    def has_helper(self) -> bool:
        """Whether a second thread shares the updates. Two threads side by side tick one twice as wide."""
        return self.device.type == "cpu" and self.cores > 1

    @property
    def torch_threads(self) -> int:
        return min(self.cores // 2, _MAX_TORCH_THREADS) if self.has_helper else 1

    def synchronise(self) -> None:
        if self.device.type == "cuda":
            cuda.synchronise()


def choose(device: str, precision: str = "auto", threads: int = 0) -> Hardware:
    absent = None if device == "cpu" else cuda.why_absent()
    if absent and device != "auto":
        raise UserError(f"--device {device} cannot be used because {absent}; use --device cpu.")
    on_cpu = bool(absent) or device == "cpu"
    chosen = CPU if on_cpu else cuda.open_gpu(int(device.partition(":")[2] or 0))
    if precision == "auto":
        native = torch.cpu._is_avx512_bf16_supported() if on_cpu else cuda.has_bfloat16()
        precision = "bfloat16" if native else "float32"
    return Hardware(chosen, getattr(torch, precision), threads or machine.cores(), absent or "")


def tune_thread(torch_threads: int) -> None:
    """Set up the calling thread for torch."""
    torch.get_num_threads()  # or torch would later give this thread the count that another asked for
    torch.set_num_threads(torch_threads)
    # The averages of a dead unit decay into subnormal numbers, which many CPUs handle very slowly.
    torch.set_flush_denormal(True)


def keep_freed_memory() -> None:
    """Have glibc reuse freed activations. By default it returns them, and faults them in again."""
    trim_threshold, mmap_threshold = -1, -3
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(mmap_threshold, 2**24)
    mallopt(trim_threshold, 2**26)


def place_replay(capacity: int, device: torch.device, wish: str) -> torch.device:
    """The device that will hold the replay. One that would not fit is refused now, not hours from now."""
    needed = footprint.replay_bytes(capacity)
    places = []
    if device.type == "cuda" and wish != "host":
        places.append((device, cuda.free_memory(device) - footprint.GPU_RESERVE))
    if not places or wish == "auto":
        places.append((CPU, machine.free_memory() - footprint.HOST_RESERVE))
    for place, room in places:
        if needed <= room:
            return place
    place, room = max(places, key=lambda candidate: candidate[1])
    fits = int(0.95 * capacity * room / needed) // 1000 * 1000
    fix = f"use --replay-capacity {fits} or less" if fits > 0 else "free some memory"
    raise UserError(
        f"A replay of {units.count(capacity)} transitions needs {units.size(needed)}, but "
        f"{'main memory' if place == CPU else place} has room for {units.size(max(room, 0))}; {fix}."
    )
