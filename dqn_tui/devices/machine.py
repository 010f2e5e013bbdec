"""This job's share of the machine, which under Slurm or in a container is not all of it."""

import contextlib
import gc
import os
from collections.abc import Iterator
from pathlib import Path


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of its ancestors, in version 1 or 2."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            relative = Path(group.lstrip("/"))
            for part in (relative, *relative.parents):
                yield root / "sys/fs/cgroup" / controllers / part


def _numbers(*files: Path) -> list[int]:
    """The numbers in some cgroup files; none if they are absent or say `max`."""
    with contextlib.suppress(OSError, ValueError):
        return [int(word) for file in files for word in file.read_text().split()]
    return []


def cores(root: Path = Path("/")) -> int:
    """Cores that this process may use, by its affinity mask and its CPU quota."""
    limits = [len(os.sched_getaffinity(0))]
    for group in _cgroups(root, "cpu"):
        found = _numbers(group / "cpu.max") or _numbers(
            group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"
        )
        if found and found[0] > 0:
            limits.append(round(found[0] / found[1]))
    return max(1, min(limits))


def free_memory(root: Path = Path("/")) -> int:
    """Bytes that this process can still take, by the machine's free memory and its cgroup limit."""
    machine = _kilobyte_table(root / "proc/meminfo")
    held = _kilobyte_table(root / "proc/self/status")["VmRSS"]
    limits = [machine["MemAvailable"]]
    for group in _cgroups(root, "memory"):
        found = _numbers(group / "memory.max") or _numbers(group / "memory.limit_in_bytes")
        limits += [limit - held for limit in found]
    return min(limits)


def _kilobyte_table(file: Path) -> dict[str, int]:
    rows = (line.split() for line in file.read_text().splitlines() if line.endswith(" kB"))
    return {row[0].rstrip(":"): int(row[1]) * 1024 for row in rows}


def prepare_for_torch() -> None:
    """Call before torch is imported."""
    # Its idle threads would spin for milliseconds, on cores that the emulators or a dashboard wait for.
    os.environ.setdefault("GOMP_SPINCOUNT", "30000")
    # A sixth of the import would go on looking for garbage among its modules.
    gc.set_threshold(50_000)
