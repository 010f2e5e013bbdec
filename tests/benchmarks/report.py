"""Times `dqn-tui report` over 513 runs: 57 games, three agents and three seeds, of 50M steps each.

python -m tests.benchmarks.report FOLDER
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from tests.report.made import make_run

GAMES_IN_A_RUN = 60_000  # 14 MB of history

if __name__ == "__main__":
    folder, histories = Path(sys.argv[1]), {}
    for game in [] if folder.exists() else scores.suites()["atari57"]:
        paper = scores.reference(game, Protocol())
        for level, preset in enumerate(("nature", "fast", "rainbow"), 2):
            for seed in range(3):
                score = (paper.dqn if paper else 1000) * (level + seed / 4) / 2
                games = 5 if (preset, seed) in histories else GAMES_IN_A_RUN
                run = make_run(
                    folder / f"{game}-{preset}-{seed}", game, score, games=games, preset=preset, seed=seed
                )
                if histories.setdefault((preset, seed), run.metrics) != run.metrics:
                    run.metrics.unlink()
                    os.link(histories[preset, seed], run.metrics)
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "dqn_tui", "report", folder], check=True, stdout=subprocess.DEVNULL)
    print(f"{time.perf_counter() - start:.1f} s")
