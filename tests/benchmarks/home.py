"""The home screen in a pseudo-terminal: the time to its first full screen, and from a key to its answer.

python -m tests.benchmarks.home

Each run has the history of 50M steps, and every twentieth is alive. Bytecode should be cached, as it is in
an installation.
"""

import contextlib
import os
import statistics
import tempfile
import time
from pathlib import Path

import msgspec
import psutil

from dqn_tui.config import presets
from dqn_tui.runs import locks, metrics, registry
from dqn_tui.runs.directory import FORMAT_VERSION, Run
from dqn_tui.runs.messages import Level, State, Status, Verdict
from tests.terminal import Terminal

GAMES = ("Pong", "Breakout", "SpaceInvaders", "Seaquest", "Enduro")
KEYS = {
    "down": "\x1b[B",
    "page down": "\x1b[6~",
    "mark": " ",
    "order": "o",
    "help": "?",
    "close help": "q",
    "new run": "n",
    "a letter of a game": "p",
    "pick the game": "\r",
    "pick the agent": "\r",
    "back": "\x1b[27u" * 3,
    "open the filter": "/",
    "a letter of the filter": "v",
    "drop the filter": "\x1b[27u",
    "palette": "\x10",
    "close the palette": "\x1b[27u",
}


def make_runs(count):
    rows = []
    for n in range(1, 40_001):
        rows.append(metrics.Episode(1250 * n, n, n // 40 + n * 7919 % 301, 1250))
        rows.append(metrics.Train(1250 * n, n, 300 * n, 0.01, 0.1, 10**6, 2.5, 9800))
    (history := Path("history.jsonl")).write_bytes(msgspec.json.Encoder().encode_lines(rows))
    for number in range(count):
        settings = presets.build({"game": GAMES[number % len(GAMES)], "seed": number})
        run = Run(Path(f"project-{number % 7}/runs/{settings.game}-nature-{number}"))
        run.checkpoints.mkdir(parents=True)
        run.write_settings(settings)
        run.metrics.hardlink_to(history)
        if alive := number % 20 == 0:
            locks.take(run.lock)
        state, now = State.TRAINING if alive else State.FINISHED, time.time()
        verdict = Verdict(Level.HEALTHY, "it scores above random play")
        run.write_status(
            Status(
                format_version=FORMAT_VERSION,
                state=state,
                started=now,
                heartbeat=now + 3600,
                step=settings.steps,
                score=1000.0 + number,
                verdict=verdict,
            )
        )
        registry.add(run.path)


def cpu_seconds(process):
    """Of its main thread, to the nanosecond."""
    return int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9


def wait(condition):
    deadline = time.perf_counter() + 20
    while not condition():
        assert time.perf_counter() < deadline
        time.sleep(0.002)


def answer(terminal, keys):
    """Milliseconds until the first output, and of the processor until all of it."""
    sent, before, start = len(terminal.output), cpu_seconds(terminal.process), time.perf_counter()
    terminal.press(keys)
    wait(lambda: len(terminal.output) > sent)
    waited = time.perf_counter() - start
    time.sleep(0.25)
    return 1000 * waited, 1000 * (cpu_seconds(terminal.process) - before)


def measure(count, size):
    start, terminal = time.perf_counter(), Terminal(size=size)
    wait(lambda: terminal.output.count(b"healthy") >= min(count, size[1] - 8))
    opened, cpu = time.perf_counter() - start, cpu_seconds(terminal.process)
    wait(lambda: f"{count} runs".encode() in terminal.output)
    print(
        f"{count} runs at {size[0]}x{size[1]}: a full screen after {opened:.2f} s ({cpu:.2f} s of CPU),",
        end="",
    )
    print(f" and all runs after {time.perf_counter() - start:.2f} s")
    time.sleep(0.5)
    for name, keys in KEYS.items():
        if count > 100 or name != "page down":
            repeats = 3 if name in ("down", "order") else 1
            waited, cpu = map(
                statistics.median, zip(*(answer(terminal, keys) for _ in range(repeats)), strict=True)
            )
            print(f"  {name}: {waited:.0f} ms ({cpu:.0f} ms of CPU)")
    home = psutil.Process(terminal.process.pid)
    before = [sum(process.cpu_times()[:2]) for process in (home, *home.children())]
    time.sleep(3)
    after = [sum(process.cpu_times()[:2]) for process in (home, *home.children())]
    print(f"  at rest: {(sum(after) - sum(before)) / 3:.0%} of a core")
    terminal.press("q")
    terminal.process.wait()


if __name__ == "__main__":
    for count, sizes in ((5, [(80, 24)]), (200, [(80, 24), (160, 48)])):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.environ["XDG_STATE_HOME"] = folder
            make_runs(count)
            for size in sizes:
                measure(count, size)
