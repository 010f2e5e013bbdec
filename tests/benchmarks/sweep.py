"""The total speed of two cells at once against that of one alone, while they learn.

python -m tests.benchmarks.sweep
"""

import tempfile
import time
from pathlib import Path

from dqn_tui.sweeps.directory import Sweep
from tests import harness

SECONDS = 20


def speed(seeds):
    with tempfile.TemporaryDirectory() as folder:
        sweep = Sweep(Path(folder))
        flags = ["--games", "SpaceInvaders", "--warmup-steps", "1k", "--replay-capacity", "100k"]
        process = harness.start("sweep", *flags, "--seeds", seeds, "--dir", folder)
        harness.wait_for(lambda: sweep.exists() and all(row.step > 1500 for row in sweep.overview().rows))
        runs = [sweep.run(cell) for cell in sweep.plan().cells]
        before = [run.status() for run in runs]
        time.sleep(SECONDS)
        after = [run.status() for run in runs]
        process.terminate()
        process.wait()
    return sum((b.step - a.step) / (b.heartbeat - a.heartbeat) for a, b in zip(before, after, strict=True))


if __name__ == "__main__":
    print(f"One cell: {speed('0'):.0f} steps/s. Two cells: {speed('0-1'):.0f} steps/s in all.")
