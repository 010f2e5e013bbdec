"""One command that proves a GPU, in under 9 minutes: `python -m tests.benchmarks.gpu OUT`.

It writes OUT/report.md as it goes, and carries on past a part that fails. The exit status is 1 if one did.
"""

import argparse
import os
import platform
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

from dqn_tui.config import presets
from dqn_tui.config.version import VERSION
from dqn_tui.devices import machine
from tests import harness
from tests.benchmarks import peers, turns
from tests.benchmarks.gpu import learning_run

ROOT = Path(__file__).resolve().parents[3]
GAME = "SpaceInvaders"
START_SECONDS = 210  # for the tests, and for all that is timed later to compile beside them
TOTAL_SECONDS = 520


class Report:
    def __init__(self, path):
        self._path, self.failed = path, False
        path.write_text("")

    def add(self, text):
        print(text, flush=True)
        with self._path.open("a") as file:
            print(text, file=file)

    def attempt(self, title, work, *arguments):
        """What `work` gives, or None if it fails."""
        try:
            return work(*arguments)
        except Exception as error:
            self.failed = True
            self.add(
                f"\n**{title} FAILED**\n\n```\n{''.join(traceback.format_exception(error)).strip()}\n```\n"
            )
            return None


def describe_machine():
    import torch

    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    names = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    cpu = names[0].partition(": ")[2] if names else platform.machine()
    software = f"Python {platform.python_version()}; torch {torch.__version__}"
    return f"{', '.join(gpus) or 'No GPU'}; {machine.cores()} cores of {cpu}; {software}. The game is {GAME}."


def start_tests(log, small):
    workers = 0 if small else min(6, machine.cores() // 2)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-m",
        "cuda",
        "-q",
        f"-n{workers}",
        "tests/devices/test_cuda.py",
    ]
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if small else {}
    with log.open("w") as file:
        harness.started.append(
            subprocess.Popen(command, cwd=ROOT, stdout=file, stderr=file, env=os.environ | hidden)
        )
    return harness.started[-1]


def finish_tests(process, log, patience):
    try:
        status = process.wait(patience)
    finally:
        process.send_signal(signal.SIGINT)  # pytest then ends its workers
    assert status == 0, log.read_text()[-3000:]
    return log.read_text().splitlines()[-1]


def time_preset(report, out, name, process, seconds):
    found = process.turn(seconds)
    with (out / "kernels.txt").open("a") as file:
        print(f"{name}\n{found['kernels']}", file=file)
    mode = [word for word in ("compiled", "cuda_graph") if found[word]] or ["eager"]
    speeds = (f"{found[key]:,.0f}" for key in ("steps_per_second", "emulator_ceiling", "learner_ceiling"))
    report.add(f"| `{name}` | {' | '.join(speeds)} | {', '.join(mode)} | {' '.join(found['notices'])} |")
    assert not any("slower" in notice for notice in found["notices"]), "It fell back."


def time_peer(report, name, process, seconds):
    report.add(f"| {name} | {process.turn(seconds):,.0f} | | | | |")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.gpu", description=__doc__)
    parser.add_argument("out", type=Path, help="the folder for the report and the weights")
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N, or cpu to try this at a small size")
    parser.add_argument("--presets", nargs="+", default=list(presets.PRESETS), help="those to time")
    parser.add_argument("--run-seconds", type=float, default=180, help="of the learning run, at most")
    options, began = parser.parse_args(), time.monotonic()
    out, small = options.out.resolve(), options.device == "cpu"
    out.mkdir(parents=True, exist_ok=True)
    (out / "kernels.txt").write_text("")
    os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])])
    if small:
        os.environ["OMP_NUM_THREADS"] = "1"
    report, seconds = Report(out / "report.md"), 0.1 if small else 5

    def left(limit):
        return began + limit - time.monotonic()

    with turns.scratch():
        tests = start_tests(out / "tests.log", small)
        ours = {
            name: turns.Waiting("-m", "tests.benchmarks.gpu.preset", name, GAME, options.device)
            for name in options.presets
        }
        variants = ["usual"] if small else ["usual", "fastest"]
        theirs = {f"SB3, {variant}": peers.sb3(variant, GAME, options.device) for variant in variants}
        report.add(
            f"# dqn-tui {VERSION} on {options.device}\n\n{report.attempt('Machine', describe_machine)}"
        )

        report.add("\n## Tests\n")
        report.add(report.attempt("Tests", finish_tests, tests, out / "tests.log", left(START_SECONDS)) or "")

        report.add("\n## Steps a second, each alone on the machine\n")
        ready = [
            name
            for name, each in (ours | theirs).items()
            if report.attempt(name, each.ready, left(START_SECONDS))
        ]
        report.add(
            "| | Training | Emulators alone | Updates alone | Mode | Notices |\n|---|--:|--:|--:|---|---|"
        )
        for name in ready:
            if name in ours:
                report.attempt(name, time_preset, report, out, name, ours[name], seconds)
            else:
                report.attempt(name, time_peer, report, name, theirs[name], seconds)
            (ours | theirs)[name].process.kill()
        report.add("\nkernels.txt has the profile of each preset.")

        report.add("\n## The paper's agent behind the dashboard\n")
        run_seconds = min(
            1 if small else options.run_seconds, left(TOTAL_SECONDS - learning_run.OTHER_SECONDS)
        )
        report.attempt("The run", learning_run.watch, report.add, out, GAME, options.device, run_seconds)
    report.add(
        f"\n{'Some parts failed' if report.failed else 'All passed'}, in {time.monotonic() - began:.0f} s."
    )
    return int(report.failed)


if __name__ == "__main__":
    sys.exit(main())
