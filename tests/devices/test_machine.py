import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from dqn_tui.devices import hardware, machine


def fake_root(root, cgroup, files):
    files |= {
        "proc/self/cgroup": cgroup,
        "proc/meminfo": "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n",
        "proc/self/status": "Name: python\nVmRSS: 100 kB\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("cgroup", "files", "cores"),
    [
        ("0::/", {}, 64),
        ("0::/job/step", {"sys/fs/cgroup/job/step/cpu.max": "max 100000"}, 64),
        ("0::/job/step", {"sys/fs/cgroup/job/cpu.max": "400000 100000"}, 4),
        ("0::/", {"sys/fs/cgroup/cpu.max": "10000 100000"}, 1),
        (
            "3:cpu,cpuacct:/docker/a",
            {
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "300000",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
            3,
        ),
    ],
)
def test_cores_follow_the_quota(tmp_path, monkeypatch, cgroup, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    assert machine.cores(fake_root(tmp_path, cgroup, files)) == cores


def test_threads_follow_the_affinity_mask():
    def on_one_core():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        return hardware.choose("cpu")

    with ThreadPoolExecutor() as thread:  # each has a mask of its own
        host = thread.submit(on_one_core).result()
    assert (host.cores, host.torch_threads) == (1, 1)


@pytest.mark.parametrize(
    ("cgroup", "files", "kilobytes"),
    [
        ("0::/job", {"sys/fs/cgroup/job/memory.max": "max"}, 8000),
        ("0::/job/step", {"sys/fs/cgroup/job/memory.max": str(2000 * 1024)}, 1900),
        ("4:memory:/slurm", {"sys/fs/cgroup/memory/slurm/memory.limit_in_bytes": str(500 * 1024)}, 400),
    ],
)
def test_free_memory_follows_the_limit(tmp_path, cgroup, files, kilobytes):
    assert machine.free_memory(fake_root(tmp_path, cgroup, files)) == kilobytes * 1024
