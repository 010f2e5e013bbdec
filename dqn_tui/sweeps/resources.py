"""Sharing one machine's cores, memory and GPUs among cells."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from dqn_tui.config import footprint
from dqn_tui.config.settings import Settings
from dqn_tui.devices import machine
from dqn_tui.sweeps.sharing import Sharing
from dqn_tui.text.errors import UserError

GPU_CELL_CORES = 2  # at least: one drives the GPU, and one the emulators
_BRIEF_STEPS = 2_000_000
_ASK_TORCH = """import json, torch
from dqn_tui.devices import cuda
def free(index):
    try:
        return torch.cuda.mem_get_info(index)[0]
    except RuntimeError:
        return 0
try:
    print([] if cuda.why_absent() else [free(index) for index in range(torch.cuda.device_count())])
except cuda.UserError as error:
    print(json.dumps(str(error)))"""


def gpu_room() -> list[int]:
    """Free bytes on each GPU. Asked in a process of its own, whose CUDA contexts then go with it."""
    answer = subprocess.run([sys.executable, "-P", "-c", _ASK_TORCH], capture_output=True, text=True)
    room = [] if answer.returncode else json.loads(answer.stdout.splitlines()[-1])
    if isinstance(room, str):  # why a GPU that is there cannot be used
        raise UserError(room)
    return list(room)


def is_brief(settings: Settings) -> bool:
    """Whether a GPU may finish it before `Sharing` has tried a second cell.

    Much of such a cell is starting, compiling and evaluating, so as many run as there are cores for.
    """
    return settings.steps <= _BRIEF_STEPS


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
        if self._most and len(others) >= self._most:
            return None
        named = settings.device.partition(":")[2]
        gpus = [n for n, room in enumerate(self._gpus) if room and named in ("", str(n))]
        on_gpu = gpus and settings.device != "cpu"
        for grant in self._on_gpus(settings, gpus, others) if on_gpu else self._on_cpu(settings, others):
            if grant.memory <= self._memory - sum(other.memory for other in others):
                return grant
        # One that cannot fit at all runs alone, and its trainer finds a way or says what would fit.
        alone = msgspec.structs.replace(settings, threads=settings.threads or 1)
        return None if others else Grant(alone, self._memory, None, 0)

    def _on_cpu(self, settings: Settings, others: Sequence[Grant]) -> Iterator[Grant]:
        threads, busy = settings.threads or 1, sum(other.settings.threads for other in others)
        if self._most or not others or busy + threads <= self._cores:
            placed = msgspec.structs.replace(settings, threads=threads)
            yield Grant(placed, footprint.memory(settings)[0], None, 0)

    def _on_gpus(self, settings: Settings, gpus: Sequence[int], others: Sequence[Grant]) -> Iterator[Grant]:
        """The places that it could take, best first."""
        brief, counts = is_brief(settings), Counter(other.gpu for other in others)
        free = {n: self._gpus[n] - sum(other.gpu_memory for other in others if other.gpu == n) for n in gpus}
        # The long cells of one GPU have its share of the cores in common.
        threads = settings.threads or max(
            1, min(GPU_CELL_CORES, self._cores) if brief else self._cores // len(gpus)
        )
        if others and not self._most:
            if (len(others) + 1) * (threads if brief else GPU_CELL_CORES) > self._cores:
                return
            gpus = [n for n in gpus if brief or counts[n] < self.sharing[n].limit]
        places = ("device", "host") if settings.replay_memory == "auto" else (settings.replay_memory,)
        for gpu in sorted(gpus, key=lambda n: (counts[n], -free[n])):
            for place in places:
                memory, gpu_memory = footprint.memory(settings, True, place == "device")
                if gpu_memory <= free[gpu]:
                    placed = msgspec.structs.replace(
                        settings, device=f"cuda:{gpu}", replay_memory=place, threads=threads
                    )
                    yield Grant(placed, memory, gpu, gpu_memory)
