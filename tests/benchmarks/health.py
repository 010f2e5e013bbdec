"""What the diagnostics and the verdict cost a real trainer, and how long `doctor` takes on a history.

The trainer's share is timed directly, from when the first two measurements are over. Arguments are settings
such as `preset=fast device=cuda`.
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import Future
from pathlib import Path

import msgspec

from dqn_tui.config import presets, reading
from dqn_tui.runs import launch, metrics
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import Command
from dqn_tui.trainer import measurements, monitor, process, stopwatch
from dqn_tui.trainer.trainer import Trainer

SETTINGS = {"game": "Pong", "warmup_steps": 1000, "replay_capacity": 50_000, "compile": False}
SETTLING_SECONDS, SECONDS = 5, 35
spent = Counter()


def timed(owner, name):
    function = getattr(owner, name)

    def call(*arguments, **options):
        start = time.perf_counter()
        result = function(*arguments, **options)
        spent[f"{owner.__name__}.{name}"] += time.perf_counter() - start
        return result

    setattr(owner, name, call)


def trainer_cost(folder, settings):
    for name in ("begin_if_due", "take"):
        timed(measurements.Measurements, name)
    timed(monitor.Monitor, "verdict")
    timed(stopwatch.Stopwatch, "enter")
    run = launch.train(settings, folder / "run", ()).run
    trainer = Trainer(run, settings, reporter := process.prepare(run))
    while trainer._loop.update_count == 0:
        trainer.tick()
    for seconds in (SETTLING_SECONDS, SECONDS):
        spent.clear()
        start = time.perf_counter()
        while time.perf_counter() - start < seconds:
            trainer.tick()
    for name, seconds in (*spent.items(), ("In all (the target is under 2%)", spent.total())):
        print(f"{name:32} {seconds / SECONDS:.2%} of {SECONDS} s")
    reporter.server.commands.put((Command("stop"), Future()))
    reporter.close(trainer.run(), "")
    return run


def doctor_time(run, steps):
    """The short run's rows again and again, at 400 steps a second, with a game in every 500 steps."""
    trains = [row for row in metrics.Reader(run).new_rows() if isinstance(row, metrics.Train) and row.loss]
    long = Run(run.path.with_name(str(steps)))
    long.checkpoints.mkdir(parents=True)
    long.write_settings(run.settings())
    with long.metrics.open("wb") as file:
        for number, step in enumerate(range(400, steps, 400)):
            row = msgspec.structs.replace(trains[number % len(trains)], step=step, updates=step // 4)
            rows = [row, metrics.Episode(step, number, number % 7 + step // 10**6, 500)]
            file.write(msgspec.json.Encoder().encode_lines(rows if number % 5 else rows[:1]))
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "dqn_tui", "doctor", long.path], check=True, capture_output=True)
    print(f"doctor on {steps:>10,} steps: {time.perf_counter() - start:.2f} s")


def main():
    given = reading.read_table(dict(word.split("=") for word in sys.argv[1:]), Path("the arguments"))
    with tempfile.TemporaryDirectory() as folder:
        run = trainer_cost(Path(folder), presets.build(SETTINGS | given))
        for steps in (100_000, 50_000_000):
            doctor_time(run, steps)


if __name__ == "__main__":
    main()
