"""A dashboard on a fixed step of a made-up run, with a real game screen."""

import asyncio
import functools
import math
import re

import msgspec
import numpy as np

from dqn_tui.atari.emulator import ColourTwin, Emulator
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config import presets
from dqn_tui.runs import metrics
from dqn_tui.runs.messages import State, Status, View
from dqn_tui.ui.apps.dashboard import Dashboard
from dqn_tui.ui.curves import Curves
from dqn_tui.ui.recording import Recorder


@functools.cache
def view(full_actions=False):
    protocol = Protocol(full_actions=full_actions, noop_max=0)
    emulator, twin = Emulator("SpaceInvaders", protocol, 4), ColourTwin("SpaceInvaders", protocol)
    emulator.reset([0])
    twin.reset([0])
    for _ in range(150):
        emulator.send(np.array([1]))
        now, screens = emulator.receive(), twin.step(np.array([1]))
    return View(
        screens=screens.tobytes(),
        network_input=now.stacks[0, -1].tobytes(),
        action_names=emulator.action_names,
        q_values=tuple(2.3 + math.sin(1.5 * n) / 10 for n in range(len(emulator.action_names))),
        action=1,
        random=False,
        score=float(now.scores[0]),
        lives=3,
        length=150,
        saliency=np.outer(*[np.hanning(84) * 15.9] * 2).astype(np.uint8).tobytes(),
    )


def history(count, steps, scalars=()):
    rows = []
    for n in range(1, count + 1):
        step, wobble = n * steps // count, n * 7919 % 101
        rows.append(metrics.Episode(step, n, 60 + 300 * n // count + 3 * wobble, 600))
        loss, average_q = 0.002 + n / count / 300 + wobble / 1e5, 2 * (n / count) ** 0.5
        reported = {name: math.sin(k * n / count) for k, name in enumerate(scalars, 1)}
        rows.append(metrics.Train(step, n, n, loss, 0.1, 0, average_q, 1, reported))
        if n % (count // 4) == 0:
            rows.append(metrics.Eval(step, n, 200 + 400 * n // count, ()))
    return rows


def recorder(last):
    """Twenty seconds that end in `last`, with a reward every four, and a life lost after fifteen."""
    made = Recorder(15)
    for back in range(300, -1, -1):
        lift = 0.5 * (-back % 60) / 60 - (75 < back < 90)
        made.add(
            msgspec.structs.replace(
                last,
                q_values=tuple(q + lift for q in last.q_values),
                score=last.score - 5 * math.ceil(back / 60),
                lives=last.lives + (back > 75),
                length=last.length + 300 - back,
            )
        )
    return made


class StillFeed:
    def __init__(self, full_actions=False, scalars=(), **status):
        self.view, self.recorder = view(full_actions), recorder(view(full_actions))
        self.curves, self.sent = Curves().extended(history(400, 1_240_000, scalars)), []
        self.status = Status(
            format_version=1, state=State.TRAINING, step=1_240_000, steps_per_second=9800, device="cuda:0"
        )
        self.change(replay_size=10**6, replay_bytes=7_100_000_000, replay_device="cuda:0", **status)

    def change(self, **status):
        self.status = msgspec.structs.replace(self.status, **status)

    def send(self, command):
        self.sent.append(command)
        return f"Did {command.verb}."

    def follow_trainer(self, cancelled):
        pass

    follow_history = follow_trainer


def dashboard(feed, agent=None, **options):
    return Dashboard(presets.build({"game": "SpaceInvaders", **(agent or {})}), feed, **options)


def text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


def drive(app, script, size=(80, 24)):
    """Runs `script(press)`, where `await press(*keys)` gives the text then on screen."""

    async def main():
        async with app.run_test(size=size) as pilot:

            async def press(*keys):
                await pilot.press(*keys)
                await pilot.pause(0.15)
                return text(app) if app.is_running else ""

            press.app, press.pilot = app, pilot
            await script(press)

    asyncio.run(main())


def picture(app, size=(80, 24), keys=()):
    """The screen as SVG, after these keys."""
    taken = []

    async def script(press):
        await press()
        await press(*keys)
        taken.append(app.export_screenshot())

    drive(app, script, size)
    return re.sub(r"terminal-\d+-", "terminal-", taken[0])
