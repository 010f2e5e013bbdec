"""Runs the sweep in its arguments on a Ray head and two workers, on loopback, and kills one in mid-cell.

Then it stops a longer sweep, `long`, in mid-cell, and again while it waits for the cluster that has gone.
"""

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


def stop_long_sweep(ready):
    sweep = subprocess.Popen([*COMMAND, *sys.argv[1:], "--dir", "long", "--steps", "1M", "--ray", "auto"])
    try:
        while not ready() and sweep.poll() is None:
            time.sleep(0.05)
        subprocess.run([*COMMAND, "stop", "long"], check=True, timeout=40)
        assert sweep.wait(20) == 0
    finally:
        sweep.kill()


with tempfile.TemporaryDirectory(prefix="ray") as folder:
    os.environ |= {"HOME": folder, "RAY_TMPDIR": folder}  # where Ray keeps its token and its logs
    cluster = Cluster()
    try:
        cluster.add_node(num_cpus=0, include_dashboard=False, _system_config=QUICK, **NODE)
        workers = [cluster.add_node(num_cpus=1, **NODE) for _ in range(2)]
        address = os.environ["RAY_ADDRESS"] = cluster.address
        raylet = psutil.Process(workers[0].all_processes["raylet"][0].process.pid)
        sweep = subprocess.Popen([*COMMAND, *sys.argv[1:], "--ray", address])
        victim = None
        while not victim and sweep.poll() is None:
            time.sleep(0.02)
            on_node = {process.pid for process in raylet.children(recursive=True)}
            for run in directory.all_runs(Path(sys.argv[sys.argv.index("--dir") + 1])):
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
        stop_long_sweep(lambda: any(run.status().step for run in directory.all_runs(Path("long"))))
    finally:
        cluster.shutdown()
    stop_long_sweep(Sweep(Path("long")).is_alive)
sys.exit(status)
