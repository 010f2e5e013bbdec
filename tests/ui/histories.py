"""Runs that were never trained, with histories that look like real ones."""

import msgspec
import numpy as np

from dqn_tui.config import presets
from dqn_tui.runs import metrics
from dqn_tui.runs.directory import Run


def rows(games, steps, level=1000, seed=0, speed=1000):
    """A game and a train row at each of `games` steps, and ten evaluations."""
    noise, made = np.random.default_rng(seed).normal(1, 0.2, games).tolist(), []
    for n, wobble in enumerate(noise, 1):
        step, share = steps * n // games, (n / games) ** 0.7 * (1 + seed / 5)
        stamp, scalars = (step, step / speed), {"mine/[b]gap": round(share * wobble, 4)}
        made.append(metrics.Episode(*stamp, round(140 + level * share * wobble), 500))
        made.append(
            metrics.Train(*stamp, n, round(wobble / n, 9), 0.1, n, round(3 * share, 4), speed, scalars)
        )
        if n % (games // 10) == 0:
            made.append(metrics.Eval(*stamp, round(200 + level * share), (0,) * 30))
    return made


def make_run(path, history, game="SpaceInvaders", **settings):
    run = Run(path)
    run.checkpoints.mkdir(parents=True)
    run.write_settings(presets.build({"game": game, **settings}))
    run.metrics.write_bytes(msgspec.json.Encoder().encode_lines(history))
    return run


async def until(press, words):
    """The screen, once another thread or task has put these words there."""
    for _ in range(200):
        if words in (text := await press()):
            return text
    raise AssertionError(f"{words!r} never showed on:\n{text}")
