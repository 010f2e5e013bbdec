"""Replays the verdict over the histories of real runs, at every `train` row, and counts the warnings.

With --train, it first makes the runs that are missing from the folder, one at a time on one core: five that
are broken on purpose, and healthy ones of `nature` and `fast` on six games. That takes about 40 minutes.
"""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path

from dqn_tui.cli import targets
from dqn_tui.health.evidence import Evidence
from dqn_tui.health.verdict import diagnose, of_run
from dqn_tui.runs import metrics
from dqn_tui.text import units

SHORT = "--warmup-steps 5k --steps 14k"
BROKEN = {  # the flags, and the finding that should give the verdict its reason
    "no-target": (f"--game Breakout {SHORT} --no-target-network --rmsprop-epsilon 1e-10", "q_runaway"),
    "high-rate": (f"--game Breakout {SHORT} --learning-rate 0.025", "rate_too_high"),
    "high-rate-fast": ("--game Pong --preset fast --steps 25k --learning-rate 0.04", "rate_too_high"),
    "low-rate": (f"--game Breakout {SHORT} --learning-rate 1e-8", "rate_too_low"),
    "montezuma": ("--game MontezumaRevenge --warmup-steps 15k --steps 21k", "no_reward"),
}
HEALTHY = {
    f"{game}-{preset}": f"--game {game} --preset {preset} {flags}"
    for game in ("Seaquest", "Qbert", "Enduro", "Boxing", "MsPacman", "Asterix")
    for preset, flags in (("fast", "--steps 40k"), ("nature", SHORT))
}
COMMON = "--headless --threads 1 --no-compile --eval-period-steps 0 --replay-capacity 100k"


def replay(run):
    """How many rows had each level, and the step at which each serious finding first came."""
    evidence, levels, first_steps = Evidence(run, run.settings()), Counter(), {}
    for row in metrics.Reader(run).new_rows():
        evidence.add([row])
        if isinstance(row, metrics.Train):
            verdict, findings = diagnose(evidence)
            levels[verdict.level] += 1
            first_steps = {finding.name: row.step for finding in findings if finding.serious} | first_steps
    return levels, first_steps


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.verdicts", description=__doc__)
    parser.add_argument("folder", type=Path, help="a run, or a folder of runs or sweeps")
    parser.add_argument("--train", action="store_true")
    options = parser.parse_args()
    if options.train:
        for name, flags in ({name: flags for name, (flags, _) in BROKEN.items()} | HEALTHY).items():
            arguments = [*flags.split(), *COMMON.split(), "--run-dir", options.folder / name]
            subprocess.run([sys.executable, "-m", "dqn_tui", *arguments], stdout=subprocess.DEVNULL)

    table, right, quiet = [("RUN", "STEPS", "ROWS", "WARNED", "AT THE END", "FIRST FOUND")], [], []
    for name, run in sorted(targets.runs_in(options.folder).items()):
        (levels, first_steps), status = replay(run), run.status()
        verdict, findings = of_run(run, run.settings(), status)
        warned = levels["warning"] + levels["failing"]
        found = ", ".join(f"{finding} at {units.count(step)}" for finding, step in first_steps.items())
        table.append((name, units.count(status.step), str(levels.total()), str(warned), verdict.level, found))
        if name in BROKEN:
            right.append([finding.name for finding in findings if finding.serious][:1] == [BROKEN[name][1]])
        else:
            quiet.append(not warned)
    print(*units.table(table, "<>>><<"), sep="\n")
    print(f"\nBroken on purpose, with the right cause named first: {sum(right)} of {len(right)}")
    print(f"Other runs, with no warning at any row: {sum(quiet)} of {len(quiet)}")


if __name__ == "__main__":
    main()
