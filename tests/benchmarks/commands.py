"""Times each command on a small input and a large one, by the wall clock, with its peak memory.

python -m tests.benchmarks.commands
"""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from dqn_tui.config.settings import Settings
from dqn_tui.runs import launch
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from tests import harness
from tests.terminal import Terminal

PLAIN = [
    "--game Riverraid --preset rainbow --steps 16 --run-dir large",  # 18 actions, and a screen that scrolls
    "--game Pong --steps 16 --run-dir small",
    "--game Pong --steps 16 --run-dir wide --envs 128",
    "resume small --steps 32",
    "runs many",
    "bench",
    "eval bundled --episodes 1",
    "eval bundled",
    "record bundled -o a.gif --seconds 5",
    "record bundled -o b.gif",
    "record large -o c.gif --seconds 30 --epsilon 0",
    "embed bundled -o a.png --states 100",
    "embed bundled -o b.png",
    "export bundled -o a.safetensors",
    "export large -o b.safetensors",
    "sweep --games Pong --dry-run",
    "sweep --games atari57 --seeds 0-174 --dry-run",
    "report large",
]
ON_SCREEN = {"watch": "lives", "watch large": "lives", "play --game Breakout": "lives", "play large": "lives"}


def run(arguments):
    start = time.perf_counter()
    process = subprocess.Popen([*harness.COMMAND, *arguments.split()], stdout=subprocess.PIPE, text=True)
    said = process.stdout.read().splitlines()[-1]
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(f"{arguments}: {time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1000:.0f} MB. {said[:90]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(Path(folder))
        launch.train(Settings(game="Pong"), Path("many/0")).release()
        for number in range(1, 3000):
            shutil.copytree("many/0", f"many/{number}")
        for arguments in PLAIN:
            run(arguments)
        trainer, live = harness.start("resume", "large", "--steps", "1M"), Run(Path("large"))
        harness.wait_for_state(live, State.WARMING_UP)
        for verb in ("pause", "unpause", "save", "stop"):
            run(f"{verb} large")
        trainer.wait()
        for arguments, words in ON_SCREEN.items():
            start, terminal = time.perf_counter(), Terminal(*arguments.split())
            terminal.wait_for(words)
            print(f"{arguments}: a picture after {time.perf_counter() - start:.2f} s")
            terminal.press("q")
            terminal.process.wait()
