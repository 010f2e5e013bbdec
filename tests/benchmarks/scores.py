"""The score after some minutes of training: `python -m tests.benchmarks.scores GAME MINUTES [FLAG ...]`.

The run is stopped just short of that much training time, and its last weights play 30 fresh games.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

from dqn_tui.runs import link
from dqn_tui.runs.directory import Run
from tests import harness
from tests.benchmarks import turns

if __name__ == "__main__":
    game, minutes, *flags = sys.argv[1:]
    with turns.scratch():
        run = Run(Path("run"))
        trainer = harness.start("--game", game, "--run-dir", run, "--eval-period-steps", 0, *flags)
        harness.wait_for(run.exists)
        while (left := 60 * float(minutes) - 1 - link.status_of(run).seconds) > 0:
            assert trainer.poll() is None, trainer.stdout.read()
            time.sleep(min(10, max(0.05, left - 1)))
        trainer.terminate()
        assert trainer.wait() == 0
        report = json.loads(subprocess.check_output([*harness.COMMAND, "eval", run.latest_weights, "--json"]))
        status, games = run.status(), harness.rows(run, "episode")
        quarters = [
            [row["score"] for row in games if 4 * row["step"] // (status.step + 1) == n] for n in range(4)
        ]
        means = ", ".join(f"{sum(scores) / len(scores):.1f}" if scores else "-" for scores in quarters)
        print(f"{game} {' '.join(flags)}: {status.step:,} steps in {status.seconds:.1f} s")
        print(f"  evaluation: {report['mean']:.1f} ± {report['std']:.1f}")
        print(f"  training games, by quarter of the run: {means}")
