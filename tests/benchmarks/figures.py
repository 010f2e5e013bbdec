"""Times `dqn-tui report` and `dqn_tui.history`, on one short run and on many of 50M steps.

python -m tests.benchmarks.figures [FOLDER]

The runs are made up. The 513 of the large report are 57 games, three agents and three seeds, and share nine
histories of 14 MB. FOLDER keeps them for the next time.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from tests.report.made import make_run

GAMES_IN_A_RUN = 60_000


def make(folder):
    make_run(folder / "small", "Pong", 9, steps=100_000)
    histories = {}
    for game in scores.suites()["atari57"]:
        paper = scores.reference(game, Protocol())
        for level, preset in enumerate(("nature", "fast", "rainbow"), 2):
            for seed in range(3):
                score = (paper.dqn if paper else 1000) * (level + seed / 4) / 2
                games = 5 if (preset, seed) in histories else GAMES_IN_A_RUN
                path = folder / "large" / game / f"{preset}-{seed}"
                run = make_run(path, game, score, games=games, preset=preset, seed=seed)
                if histories.setdefault((preset, seed), run.metrics) != run.metrics:
                    run.metrics.unlink()
                    os.link(histories[preset, seed], run.metrics)


def measure(name, *arguments):
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    print(f"{name:34} {time.perf_counter() - start:5.1f} s, and {cpu:5.1f} s of CPU", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not (folder / "large").exists():
            make(folder)
        for name, runs in (("1 short run", folder / "small"), ("513 runs", folder / "large")):
            for suffix in ("png", "pdf", "svg"):
                flags = ("--format", suffix, "--output", Path(scratch, name, suffix))
                measure(f"report, {name}, {suffix}", "-m", "dqn_tui", "report", runs, *flags)
        for name, runs in (("1 short run", folder / "small"), ("9 runs, 1.1M rows", folder / "large/Pong")):
            measure(f"history, {name}", "-c", "import sys, dqn_tui; dqn_tui.history(sys.argv[1])", runs)
