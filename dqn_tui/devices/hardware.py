"""Where to compute, in what precision, and on how many threads."""

import ctypes
import gc
from typing import NamedTuple

import torch

from dqn_tui.devices import cuda, machine
from dqn_tui.text.errors import UserError

CPU = torch.device("cpu")
_MAX_TORCH_THREADS = 16  # a batch of 32 does not split further with any gain


class Hardware(NamedTuple):
    device: torch.device
    dtype: torch.dtype
    cores: int
    note: str = ""  # why `auto` found no GPU

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def torch_threads(self) -> int:
        return 1 if self.on_gpu else min(self.cores, _MAX_TORCH_THREADS)

    def synchronise(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()


def choose(device: str, precision: str = "auto", threads: int = 0) -> Hardware:
    absent = None if device == "cpu" else cuda.why_absent()
    if absent and device != "auto":
        raise UserError(f"--device {device} cannot be used because {absent}; use --device cpu.")
    on_cpu = bool(absent) or device == "cpu"
    if on_cpu:
        chosen = CPU
    else:
        chosen = cuda.open_gpu(cuda.least_used() if device == "auto" else int(device.partition(":")[2] or 0))
    if precision == "auto":
        native = torch.cpu.get_capabilities().get("avx512_bf16") if on_cpu else cuda.has_bfloat16()
        precision = "bfloat16" if native else "float32"
    return Hardware(chosen, getattr(torch, precision), threads or machine.cores(), absent or "")


def tune_thread(torch_threads: int) -> None:
    """Set up the calling thread for torch."""
    torch.get_num_threads()  # or torch would later give this thread the count that another asked for
    torch.set_num_threads(torch_threads)
    # The averages of a dead unit decay into subnormal numbers, which many CPUs handle very slowly.
    torch.set_flush_denormal(True)


def tune_memory() -> None:
    """Call before any emulator is made: ale-py complains at exit of one that is never collected."""
    # Python would go through all of PyTorch's objects in each full collection, and for a second at exit.
    gc.freeze()
    # glibc would return freed activations to the system, and fault them in again.
    trim_threshold, mmap_threshold = -1, -3
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(mmap_threshold, 2**25)
    mallopt(trim_threshold, 2**27)
