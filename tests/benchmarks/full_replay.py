"""Space Invaders with a full replay of 1M: `python -m tests.benchmarks.full_replay [--wait]`.

Filling it takes minutes. With `--wait`, the timing then starts when a line is typed.
"""

import contextlib
import sys
import time
from itertools import pairwise
from pathlib import Path

import psutil

from dqn_tui.runs import link
from dqn_tui.runs.messages import State
from tests import harness
from tests.benchmarks import turns


def memory(process):
    peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return f"{psutil.Process(process.pid).memory_info().rss / 1e9:.2f} GB, at most {peak / 1e9:.2f} GB"


def save_hold(run):
    """The longest wait for an answer during a save. Commands are answered between rounds."""
    saving, moments = harness.start("save", run, text=True), [time.perf_counter()]
    while saving.poll() is None:
        harness.send(run, "unpause")
        moments.append(time.perf_counter())
    return max(after - before for before, after in pairwise(moments))


def main():
    full = turns.Ours("full", "SpaceInvaders", warmup="1M")
    if "--wait" in sys.argv:
        input("The replay is full.\n")
    empty = turns.Ours("empty", "SpaceInvaders")
    turns.print_ratio(turns.alternate({"full": full.speed, "empty": empty.speed}, 11, 2), "full", "empty")
    print(f"  longest round during a save: {turns.spread([save_hold(full.run) for _ in range(3)], '.2f')} s")
    print(f"  memory: {memory(full.process)}")

    start = time.perf_counter()
    full.process.terminate()
    assert full.process.wait() == 0
    print(f"  SIGTERM to exit: {time.perf_counter() - start:.1f} s")
    print(f"  on disk: {sum(path.stat().st_size for path in full.run.path.rglob('*')) / 1e6:.0f} MB")
    print(f"  of which replay: {sum(path.stat().st_size for path in full.run.replay.iterdir()) / 1e6:.0f} MB")

    start, resumed = time.perf_counter(), harness.start("resume", full.run, text=True)
    with contextlib.closing(link.Follower(full.run, pictures=False)) as follower:
        status = harness.wait_for(lambda: (s := follower.next().status).state is State.TRAINING and s)
    print(
        f"  resume to training: {time.perf_counter() - start:.1f} s, with {status.replay_size:,} transitions"
    )
    print(f"  memory after resuming: {memory(resumed)}")


if __name__ == "__main__":
    with turns.scratch():
        main()
