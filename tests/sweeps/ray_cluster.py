"""Runs the sweep in its arguments on a Ray head and its workers, on loopback, and kills one in mid-cell.

It begins under another name, and is renamed while its cells wait for the workers. Then two longer sweeps end
in mid-cell: `killed` by SIGKILL, and `long` by `stop`, which also ends it while it waits for the cluster that
has gone.
"""

import atexit
import contextlib
import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from dqn_tui.runs import directory, link
from dqn_tui.runs.messages import Command, State
from dqn_tui.sweeps.directory import Sweep

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # so, loopback only

from ray.cluster_utils import Cluster

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
if [name for _, name in socket.if_nameindex()] == ["lo"]:  # in a new network namespace, it starts down
    with contextlib.suppress(PermissionError), socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH14x", b"lo", IFF_UP))

NODE = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 * 2**20, "num_gpus": 0, "memory": 4 * 10**9}
QUICK = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 300,
    "health_check_failure_threshold": 3,
}

COMMAND = [sys.executable, "-m", "dqn_tui"]
signal.signal(signal.SIGINT, signal.SIG_IGN)  # as after `ray start &` in a script


def start(name, *flags):
    sweep = subprocess.Popen([*COMMAND, *sys.argv[1:], "--dir", name, *flags])
    atexit.register(sweep.kill)
    return sweep


def start_long(name):
    return start(name, "--seeds", "0", "--steps", "1M", "--ray", "auto")


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def statuses(name):
    return [run.status() for run in directory.all_runs(Path(name))]


def stop_long(sweep):
    subprocess.run([*COMMAND, "stop", "long"], check=True, timeout=40)
    assert sweep.wait(20) == 0


with tempfile.TemporaryDirectory(prefix="ray") as folder:
    os.environ |= {"HOME": folder, "RAY_TMPDIR": folder}  # where Ray keeps its token and its logs
    cluster = Cluster()
    try:
        cluster.add_node(num_cpus=0, include_dashboard=False, _system_config=QUICK, **NODE)
        address = os.environ["RAY_ADDRESS"] = cluster.address
        sweep, early = start("early", "--seeds", "0-1", "--ray", address), Sweep(Path("early"))
        wait_for(lambda: early.exists() and early.overview().outcomes.note)
        early.path.rename("mine")
        workers = [cluster.add_node(num_cpus=1, **NODE) for _ in range(2)]
        raylet = psutil.Process(workers[0].all_processes["raylet"][0].process.pid)
        victim = None
        while not victim and sweep.poll() is None:
            time.sleep(0.02)
            on_node = {process.pid for process in raylet.children(recursive=True)}
            for run in directory.all_runs(early.path):
                status = run.status()
                if status.pid in on_node and status.state is State.TRAINING:
                    victim = run
        if victim:
            link.send(victim, Command("pause"))
            link.send(victim, Command("checkpoint"))
            for process in (raylet, *raylet.children(recursive=True)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        status = sweep.wait(150)
        cluster.add_node(num_cpus=1, wait=False, **NODE)
        long, killed = start_long("long"), start_long("killed")
        wait_for(lambda: sum(found.step > 0 for name in ("long", "killed") for found in statuses(name)) == 2)
        killed.kill()
        stop_long(long)
        wait_for(lambda: not statuses("killed")[0].state.alive)
    finally:
        cluster.shutdown()
    long = start_long("long")
    wait_for(Sweep(Path("long")).is_alive)
    stop_long(long)
sys.exit(status)
