import math

import msgspec
import pytest

from dqn_tui.runs import metrics
from dqn_tui.runs.messages import Level, State, Verdict
from dqn_tui.ui.curves import Curves
from tests.fixtures import stored
from tests.ui import scene

HEALTHY = Verdict(Level.HEALTHY, "it scores above random play, and no check finds a fault")
FAILING = Verdict(Level.FAILING, "Q-values ran [b]away to 9k", "Q-values reached 9k. " * 20, "dqn-tui")
GPU = {"machine/gpu_load": 0.33, "machine/gpu_used_gb": 9.2, "machine/gpu_total_gb": 85}


def measured(progress, actions, on_gpu):
    learning = {
        "predicted_value": 2.4 * progress**0.5,
        "received_return": 1.8 * progress,
        "td_error": 0.05 + math.sin(30 * progress) / 100,
        "gradient_norm": 0.2 * progress,
        "action_gap": 0.04 * progress,
        "dormant_units": 0.4 + progress / 5,
        "weight_change": 0.01,
    }
    phases = {"choosing": 0.1, "emulator": 1.4, "acting": 0.5, "updating": 0.3, "upkeep": 0.1}
    return (
        {f"diagnostics/{name}": value for name, value in learning.items()}
        | {f"actions/{name}": n / sum(range(len(actions))) for n, name in enumerate(actions)}
        | {"machine/cpu_cores_busy": 6.5, "machine/cpu_cores": 16}
        | {f"round_ms/{name}": value for name, value in phases.items()}
        | (GPU if on_gpu else {})
    )


def feed_with(verdict, full_actions=False, scalars=(), gpu_until=1):
    feed, rows = scene.StillFeed(full_actions, verdict=verdict), scene.history(100, 1_240_000, scalars)
    for index, row in enumerate(rows):
        if isinstance(row, metrics.Train) and row.updates % 2:
            progress = row.updates / 100
            more = measured(progress, feed.view.action_names, progress <= gpu_until)
            rows[index] = msgspec.structs.replace(row, scalars=row.scalars | more)
    feed.curves = Curves().extended(rows)
    return feed


@pytest.mark.parametrize(
    ("verdict", "full_actions"), [(HEALTHY, False), (FAILING, True)], ids=["healthy", "failing"]
)
def test_snapshot(screenshot, verdict, full_actions):
    assert scene.picture(scene.dashboard(feed_with(verdict, full_actions)), keys=["i"]) == screenshot


def test_the_verdict_leads_to_every_measurement():
    feed = feed_with(HEALTHY, scalars=("mine/entropy", "mine/bonus"))

    async def script(press):
        line = (await press()).splitlines()[1]
        assert line.split() == ["Healthy:", *HEALTHY.reason.split(), "i", "More"]
        text = await press("i")
        assert all(
            words in text for words in ("Q 2.39", "received: 1.78", "TD error", "mine/entropy", "9/85")
        )
        assert "6.5/16" in text and "of a 2.4 ms round" in text and "Evidence" not in text
        text = await press("right")
        assert "mine/bonus" in text and "Weights moved" in text and "Value" not in text
        feed.change(verdict=FAILING)
        feed.curves = feed_with(FAILING, gpu_until=0.5).curves
        text = await press("r")
        assert (
            text.isascii()
            and "Failing: Q-values ran [b]away" in text
            and "Evidence" in text
            and "GPU" not in text
        )
        assert "Episode return" in await press("i")

    scene.drive(scene.dashboard(feed), script)


def test_a_run_of_an_earlier_release_is_judged_from_its_history(workdir):
    feed = scene.StillFeed(state=State.STOPPED)
    feed.run = stored.unpack("format-1-nature")

    async def script(press):
        await press.app.workers.wait_for_complete()
        assert "Too early: " in await press()
        assert (await press("i")).count("Not yet") == 8

    scene.drive(scene.dashboard(feed), script)
