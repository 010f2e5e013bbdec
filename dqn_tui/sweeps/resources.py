"""Sharing one machine's cores, memory and GPUs among cells."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from dqn_tui.config import footprint
from dqn_tui.config.settings import Settings
from dqn_tui.devices import machine
from dqn_tui.sweeps.sharing import Sharing

GPU_CELL_CORES = 2  # at least: one drives the GPU, and one the emulators
_ASK_TORCH = """import torch
def free(index):
    try:
        return torch.cuda.mem_get_info(index)[0]
    except RuntimeError:
        return 0
print([free(index) for index in range(torch.cuda.device_count())])"""


def gpu_room() -> list[int]:
    """Free bytes on each GPU. Asked in a process of its own, whose CUDA contexts then go with it."""
    answer = subprocess.run([sys.executable, "-P", "-c", _ASK_TORCH], capture_output=True, text=True)
    return [] if answer.returncode else list(json.loads(answer.stdout.splitlines()[-1]))


class Grant(NamedTuple):
    settings: Settings  # with the cell's device, threads and place for its replay
    memory: int
    gpu: int | None
    gpu_memory: int


class Pool:
    """Counts what cells will grow to, since a replay takes its memory only as it fills."""

    def __init__(self, cores: int, memory: int, gpus: Sequence[int], most: int | None) -> None:
        self._cores, self._memory, self._gpus, self._most = cores, memory, list(gpus), most
        self.sharing = [Sharing() for _ in gpus]
        self._granted: list[Grant] = []

    @classmethod
    def here(cls, cells: Sequence[Settings], most: int | None) -> Pool:
        gpus = gpu_room() if any(settings.device != "cpu" for settings in cells) else []
        return cls(machine.cores(), machine.free_memory(), gpus, most)

    def room_for(self, waiting: Sequence[Settings]) -> list[Grant]:
        """For as many of these, in order, as fit beside those running. Spare cores are shared out."""
        grants: list[Grant] = []
        for settings in waiting:
            if (grant := self._place(settings, [*self._granted, *grants])) is None:
                break
            grants.append(grant)
        spare = self._cores - sum(grant.settings.threads for grant in (*self._granted, *grants))
        return [
            grant._replace(
                settings=msgspec.structs.replace(
                    grant.settings,
                    threads=asked.threads or grant.settings.threads + max(0, spare) // len(grants),
                )
            )
            for grant, asked in zip(grants, waiting, strict=False)
        ]

    def take(self, grant: Grant) -> None:
        self._granted.append(grant)

    def give_back(self, grant: Grant) -> None:
        self._granted.remove(grant)

    def _place(self, settings: Settings, others: Sequence[Grant]) -> Grant | None:
        free = [room - sum(o.gpu_memory for o in others if o.gpu == n) for n, room in enumerate(self._gpus)]
        counts = Counter(other.gpu for other in others)
        named = settings.device.partition(":")[2]
        usable = [n for n, room in enumerate(self._gpus) if room and named in ("", str(n))]
        gpu, threads = None, settings.threads or 1
        full = threads > self._cores - sum(other.settings.threads for other in others)
        if usable and settings.device != "cpu":
            # The cells of one GPU have its share of the cores in common.
            gpu = max(usable, key=lambda n: (counts[n] < self.sharing[n].limit, -counts[n], free[n]))
            threads = settings.threads or max(1, self._cores // len(usable))
            full = counts[gpu] >= self.sharing[gpu].limit or (len(others) + 1) * GPU_CELL_CORES > self._cores
        if others and (len(others) >= self._most if self._most else full):
            return None
        settings = msgspec.structs.replace(settings, threads=threads)
        memories = ("device", "host") if settings.replay_memory == "auto" else (settings.replay_memory,)
        for replay_memory in memories:
            memory, gpu_memory = footprint.memory(
                settings, gpu is not None, gpu is not None and replay_memory == "device"
            )
            fits = memory <= self._memory - sum(other.memory for other in others)
            if fits and gpu is None:
                return Grant(settings, memory, None, 0)
            if fits and gpu is not None and gpu_memory <= free[gpu]:
                placed = msgspec.structs.replace(settings, device=f"cuda:{gpu}", replay_memory=replay_memory)
                return Grant(placed, memory, gpu, gpu_memory)
        # One that cannot fit at all runs alone, and its trainer finds a way or says what would fit.
        return None if others else Grant(settings, self._memory, None, 0)
