"""Trainers that take turns on the machine, so that a drift in its speed falls on all of them alike."""

import contextlib
import json
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from dqn_tui.runs import link
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from tests import harness

LEARNING = ["--eval-period-steps", "0"]


@contextlib.contextmanager
def scratch():
    """A temporary current directory. Processes started in it are killed afterwards."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        try:
            yield
        finally:
            while harness.started:
                process = harness.started.pop()
                process.kill()
                process.wait()


class Ours:
    """A real `dqn-tui --headless`, past its warm-up, and paused except in its turns."""

    def __init__(self, name, game, *flags, warmup="2k", **options):
        self.run = Run(Path(name))
        self.arguments = ["--game", game, "--run-dir", name, "--warmup-steps", warmup, *LEARNING, *flags]
        if not {"rainbow", "btr"} & set(flags):
            self.arguments += ["--epsilon-decay-steps", "0"]
        self.process = harness.start(*self.arguments, stdout=subprocess.DEVNULL, **options)
        harness.wait_for(lambda: self.run.exists() and self.run.status().state is State.TRAINING, 3600)
        self.speed(1)

    def _after(self, verb):
        harness.send(self.run, verb)
        with contextlib.closing(link.Follower(self.run, pictures=False)) as follower:
            return follower.next().status

    def speed(self, seconds):
        """By the wall clock, so that all that the trainer does between rounds counts."""
        self._after("unpause")
        time.sleep(0.2)
        first = self._after("unpause")
        time.sleep(seconds)
        last = self._after("pause")
        return (last.step - first.step) / (last.heartbeat - first.heartbeat)


class Waiting:
    """A Python process that prints `ready`, and then answers each line of seconds with a line of JSON."""

    def __init__(self, *arguments):
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._errors}
        self.process = subprocess.Popen([sys.executable, *map(str, arguments)], **pipes, bufsize=0)
        harness.started.append(self.process)

    def _line(self, patience):
        if not select.select([self.process.stdout], [], [], max(0, patience))[0]:
            self.process.kill()
            raise TimeoutError("It took too long.")
        if not (line := self.process.stdout.readline()):
            self._errors.seek(0)
            raise ChildProcessError(self._errors.read()[-2000:])
        return line

    def ready(self, patience=600):
        while self._line(patience) != b"ready\n":
            pass
        return self

    def turn(self, seconds):
        self.process.stdin.write(f"{seconds}\n".encode())
        return json.loads(self._line(2 * seconds + 30))


def alternate(contenders, turns, seconds):
    """The speed of each contender, a function of seconds, in each turn."""
    rounds = [{name: speed(seconds) for name, speed in contenders.items()} for _ in range(turns)]
    speeds = {name: [taken[name] for taken in rounds] for name in contenders}
    for name, values in speeds.items():
        print(f"  {name}: {spread(values, '.0f')} steps/s", flush=True)
    return speeds


def spread(values, form):
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def print_ratio(speeds, ours, theirs):
    ratios = [a / b for a, b in zip(speeds[ours], speeds[theirs], strict=True)]
    print(f"  {ours} / {theirs}: {spread(ratios, '.2f')}", flush=True)
