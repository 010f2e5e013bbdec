"""Times `dqn-tui compare` and the dashboard's large chart on a real terminal, on short runs and long ones.

python -m tests.benchmarks.charts

The targets are 1.5 s to open with 20 runs of 50M steps, and 50 ms for a key.
"""

import time
from pathlib import Path

import psutil

from tests.benchmarks import turns
from tests.benchmarks.figures import GAMES_IN_A_RUN
from tests.benchmarks.tap import Tap
from tests.ui import histories

KEYS = {"cursor": "\x1b[D", "zoom": "+", "smoothing": "]", "log": "l", "time": "t", "metric": "\t"}
REDRAWN = "\x1b[6n"  # the request that ends each update of the screen


def make(folder, runs, games, steps):
    """Five seeds to a set-up."""
    for number in range(runs):
        rows, rate = histories.rows(games, steps, seed=number), (1 + number // 5) / 10_000
        histories.make_run(Path(folder, str(number)), rows, seed=number % 5, learning_rate=rate, steps=steps)


def cpu_seconds(tap):
    return sum(psutil.Process(tap.process.pid).cpu_times()[:2])


def time_keys(tap, what, keys, repeats=3):
    waits, before = {}, cpu_seconds(tap)
    for name, key in [*keys.items()] * repeats:
        waits.setdefault(name, []).append(1000 * tap.answer_seconds(key, REDRAWN))
        time.sleep(0.15)
    cpu = 1000 * (cpu_seconds(tap) - before) / len(keys) / repeats
    medians = ", ".join(f"{name} {sorted(times)[repeats // 2]:.0f}" for name, times in waits.items())
    print(f"  keys {what}, in ms: {medians}; {cpu:.0f} of CPU each", flush=True)


def measure(folder):
    began, tap = time.perf_counter(), Tap("compare", folder)
    tap.seconds_until("Newest")
    print(f"  compare opens in {time.perf_counter() - began:.2f} s, with {cpu_seconds(tap):.2f} s of CPU")
    time_keys(tap, "at once", {"cursor": KEYS["cursor"], "log": "l"})
    tap.seconds_until("STORED")
    memory = psutil.Process(tap.process.pid).memory_info().rss / 1e6
    print(f"  has read everything by {time.perf_counter() - began:.1f} s, in {memory:.0f} MB")
    time_keys(tap, "on means", KEYS)
    tap.answer_seconds("s", REDRAWN)
    time.sleep(0.3)
    time_keys(tap, "on every seed", KEYS | {"zoom": "-", "smoothing": "["})
    tap.process.kill()
    tap = Tap("attach", f"{folder}/0")
    tap.seconds_until("best")
    tap.answer_seconds("f", "newest")
    time.sleep(0.3)
    time_keys(tap, "on the dashboard", KEYS)
    tap.process.kill()


if __name__ == "__main__":
    with turns.scratch():
        for name, *sizes in (("small", 2, 200, 100_000), ("large", 20, GAMES_IN_A_RUN, 50_000_000)):
            print(f"{sizes[0]} runs of {sizes[2]:,} steps", flush=True)
            make(name, *sizes)
            measure(name)
