"""What the dashboard costs and how soon it answers: `python -m tests.benchmarks.dashboard [PART ...]`."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from dqn_tui.config import presets
from dqn_tui.render import braille, chart
from dqn_tui.runs import history_files, launch
from dqn_tui.runs.directory import Run
from tests import harness, resting
from tests.benchmarks import turns
from tests.benchmarks.tap import Tap
from tests.terminal import ANSWERS
from tests.ui import scene


class _Mute(Tap):
    def deliver(self, stream, data):
        self.delivered += data


def _readings(tap):
    cpu = sum(psutil.Process(tap.process.pid).cpu_times()[:2])
    return time.perf_counter(), tap.pictures(), cpu, len(tap.delivered)


def _rates(before, after):
    elapsed, *amounts = (late - early for early, late in zip(before, after, strict=True))
    return [amount / elapsed for amount in amounts]


def cost():
    trainer, samples = turns.Ours("run", "SpaceInvaders"), []

    def watched(seconds):
        tap = Tap("attach", "run")
        harness.send(trainer.run, "unpause")
        tap.seconds_until("lives")
        time.sleep(1.5)
        before = _readings(tap)
        speed = trainer.speed(seconds)
        samples.append(_rates(before, _readings(tap)))
        tap.leave()
        time.sleep(2)  # until the player notices
        return speed

    turns.print_ratio(
        turns.alternate({"watched": watched, "headless": trainer.speed}, 7, 4), "watched", "headless"
    )
    pictures, cpu, sent = zip(*samples, strict=True)
    print(f"  pictures a second: {turns.spread(pictures, '.1f')}")
    print(f"  share of a core: {turns.spread(cpu, '.0%')}")
    print(f"  kB/s: {turns.spread([amount / 1000 for amount in sent], '.0f')}")


def pictures():
    """The dashboard's own cost in each kind of terminal."""
    for game in ("SpaceInvaders", "Riverraid"):  # the second scrolls, so every picture is a whole one
        trainer = turns.Ours(game, game, "--threads", "1", "--no-compile", warmup="200")
        harness.send(trainer.run, "unpause")
        for kind in ANSWERS:
            tap = Tap("attach", game, kind=kind)
            tap.seconds_until("score")
            time.sleep(1.5)
            before = _readings(tap)
            time.sleep(6)
            count, cpu, sent = _rates(before, _readings(tap))
            print(f"  {game}, {kind}: {count:.1f} pictures/s, {cpu:.1%} of a core, {sent / 1000:.0f} kB/s")
            tap.leave()
        trainer.process.kill()


def silence():
    """From the first byte to the first text, in a terminal that answers, and in one that never does."""
    resting.run("run")
    for name, terminal in (("answers", Tap), ("never answers", _Mute)):
        waits = []
        for _ in range(5):
            tap = terminal("attach", "run")
            tap.seconds_until("\x1b")
            waits.append(tap.seconds_until("STOPPED"))
            tap.leave()
        print(f"  {name}: {turns.spread(waits, '.3f')} s")


def keys():
    for game in ("SpaceInvaders", "Riverraid"):  # the second scrolls, so every picture is a whole one
        trainer = turns.Ours(game, game, "--threads", "1", "--no-compile", warmup="200")
        harness.send(trainer.run, "unpause")
        for kind, rate in (("blocks", None), ("blocks", 32_000), ("kitty", 32_000), ("sixel", 32_000)):
            tap, waits = Tap("attach", game, bytes_per_second=rate, kind=kind), []
            tap.seconds_until("score")
            time.sleep(3)
            for key, words in [
                ("s", "Saving"),
                ("+", " 2×"),
                ("-", " 1×"),
                ("q", "Cancel"),
            ] * 3:
                waits.append(1000 * tap.answer_seconds(key, words))
                tap.press("\r" if key != "q" else "\x1b")
                time.sleep(random.uniform(0.5, 0.8))
            pace = f"{rate * 8 // 1000} kbit/s" if rate else "full speed"
            print(f"  {game}, {kind}, at {pace}: {turns.spread(waits, '.0f')} ms")
            tap.leave()
        trainer.process.kill()


def start():
    screens, pictures = [], []
    for number in range(5):
        began, tap = time.perf_counter(), Tap("--game", "SpaceInvaders", "--run-dir", number)
        for moments, words in ((screens, "STARTING"), (pictures, "lives")):
            tap.seconds_until(words)
            moments.append(time.perf_counter() - began)
        os.kill(Run(Path(str(number))).status().pid, signal.SIGKILL)
        tap.leave()
    print(f"  first screen: {turns.spread(screens, '.2f')} s")
    print(f"  first picture: {turns.spread(pictures, '.2f')} s")


def history():
    """50M steps at 300 a second, with a game ending every 300 steps, against a run of five minutes."""
    for name, count in (("short", 300), ("long", 167_000)):
        claim = launch.train(presets.build({"game": "SpaceInvaders"}), Path(name))
        claim.release()
        writer, rows = history_files.Writer(claim.run), scene.history(count, count * 300)
        for row in rows:
            writer.add(row)
        writer.flush()
        opening, drawing = [], []
        for _ in range(5):
            tap = Tap("attach", name)
            opening.append(tap.seconds_until("best"))
            tap.leave()
        curves = scene.Curves().extended(rows)
        for _ in range(21):
            braille._draw.cache_clear()
            began = time.perf_counter()
            chart.draw(chart.Chart(curves.games, curves.recent_mean, curves.evaluations), 55, 13)
            drawing.append(1000 * (time.perf_counter() - began))
        print(f"  {name}: opens in {turns.spread(opening, '.2f')} s")
        print(f"  {name}: the returns redraw in {turns.spread(drawing[1:], '.1f')} ms")


def commands():
    for seed in range(20):
        launch.train(presets.build({"game": "Pong", "seed": seed}), None).release()
    for command in ("--help", "games", "runs"):
        waits = []
        for _ in range(9):
            began = time.perf_counter()
            subprocess.run([*harness.COMMAND, command], capture_output=True, check=True)
            waits.append(time.perf_counter() - began)
        print(f"  {command}: {turns.spread(waits, '.2f')} s")


if __name__ == "__main__":
    for part in (cost, pictures, keys, silence, start, history, commands):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(part.__name__, flush=True)
            with turns.scratch():
                part()
