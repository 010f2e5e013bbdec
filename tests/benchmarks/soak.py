"""Memory over time, with a dashboard open on a live run: `python -m tests.benchmarks.soak RUN MINUTES`."""

import sys
import time

import psutil

from dqn_tui.runs import directory
from tests.benchmarks.tap import Tap

if __name__ == "__main__":
    run, minutes = directory.find(sys.argv[1]), int(sys.argv[2])
    tap = Tap("attach", run)
    processes = psutil.Process(run.status().pid), psutil.Process(tap.process.pid)
    print("minute step trainer_MB dashboard_MB")
    for minute in range(1, minutes + 1):
        time.sleep(60)
        print(minute, run.status().step, *(round(p.memory_info().rss / 1e6) for p in processes), flush=True)
    tap.leave()
